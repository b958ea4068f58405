"""What a text says has happened to a booking, and what kind of booking it is. All patterns take lower case."""

import re
from typing import Literal

Status = Literal["booked", "changed", "cancelled", "paid"]

KINDS = {
    "flight": r"flights?|airlines?|airways|boarding pass|departure time|baggage|cabin bag|航班|机票",
    "stay": r"hotels?|hostel|guest ?house|b&b|apartment|campsite|(?<!online )check.?out|\d+[ -]nights?"
    r"|your (?:stay|room)|staying|accommodation|lodging\w*|酒店|入住",
    "journey": r"trains?|rail(?:way)?|outward|coach (?:to|from|tickets?)|bus|ferry|sailing|journey|火车",
    "car": r"car (?:hire|rental)|(?:hire|rental) car",
    "table": r"table|restaurant|dining|dinner|lunch|brunch|party of \d+|covers|餐厅|座位",
    "conference": r"conference|symposium|workshop|summit|congress|regist(?:ered|ration)",
    "appointment": r"appointment|check-up|consultation|预约",
    "tickets": r"(?:e-)?tickets?|concert|performance|admission|tour|门票",
}
KIND = re.compile("(?<![a-z])(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in KINDS.items()) + ")(?![a-z])")
BOOKING = re.compile(r"\b(?:book(?:ing|ed)|reserv(?:ation|ed)|itinerary)\b|预订")
SENTENCE = re.compile(r"(?:[^\n.!?;。]+|[.!?](?=\S))+\??")

# With one of these before its verb, a sentence tells what could happen.
SUPPOSED = re.compile(r"\b(?:if|unless|should|once|until|when(?:ever)?|in case|in the event)\b")
# These reach only to the end of their clause.
UNDONE = re.compile(
    r"(?:\b(?:may(?! \d)(?<!\d may)|might|can(?:not)?|could|would(?! like to (?:confirm|inform|let))|must|will be"
    r"|to be|not|never|non|nothing|(?:need|want|wish|how) to)\b|n't\b)(?:(?!, | (?:so|and|but|that|because) ).)*$"
)
RULES = re.compile(r"\b(?:bookings|reservations|tickets|appointments|any \w+) (?:that are )?(?:cancel|chang|amend)\w+$")
# After "cancellation of" or "changes to", these state a rule.
TERMS = re.compile(
    r"(?:cancellation|changes?) (?:of|to|in)\b.{0,40}\b(?:costs?|incurs?|must|may(?! \d)(?<!\d may)|can|will"
    r"|after|before|within|(?:is|are) (?:free|possible|allowed|permitted|subject|not))\b"
)
NEWS: dict[Status, re.Pattern[str]] = {
    "cancelled": re.compile(
        r"\bcancell?ed\b|\bcalled off\b|\b(?:had|have|has) to cancel\b|\b(?:not be going ahead|no longer take place)\b"
        r"|已取消"
        r"|\bcancellation (?:confirm\w+|notice|of (?:your|booking|reservation)|(?:is|has been|was) "
        r"(?:confirmed|processed|complete|successful))|\bconfirm\w* (?:of )?(?:the |your )?cancellation"
        r"|^\W*(?:your )?(?:booking |reservation |flight )?cancellation\W*(?:$|for\b|\S*\d)"
    ),
    "changed": re.compile(
        r"\b(?:changed|amended|modified|updated|moved|rescheduled|rebooked|re-?timed|postponed|extended|shortened"
        r"|revised|reinstated|brought forward|pushed back)\b|\bchanges? (?:to|of|in) (?:your|booking|reservation)\b"
        r"|\b(?:schedule|time|date|flight|booking|reservation|itinerary) (?:change|update|amendment|modification)\b"
        r"|\bnew (?:dates?|times?|venue|departure|arrival|check.?(?:in|out)|itinerary)\b"
        r"|\bnow (?:leaves|departs|starts|begins|arrives|ends|runs|takes place|check\w*)\b"
        r"|\bis now (?:on|at|for|from)\b|已更改|改签"
    ),
    "booked": re.compile(
        r"\bconfirm(?:ed|ation|s|ing)\b|\b(?:pleased|happy|delighted|writing|is|like) to confirm\b|\bwe confirm\b"
        r"|(?<!fully )\b(?:booked|reserved|registered)\b|\bexpect(?:s|ing) you\b"
        r"|\bthanks?(?: you)? for (?:your )?(?:booking|reservation|registering|registration)\b"
        r"|\bregistration (?:received|complete)|\byou(?:'re| are) (?:going to|all set)\b|\byou (?:have )?bought\b"
        r"|^\W*(?:here are )?your (?:\w+ )?(?:e-?tickets?|tickets?|flights?|itinerary|booking|reservation|appointment"
        r"|boarding pass|stay|table)\b|^\W*(?:travel|trip|flight) itinerary|预订成功|已预订"
    ),
}
REPLACED = re.compile(r"\b(?:rebooked|reinstated|moved you)\b")
# What was changed or cancelled is something other than the booking.
ASIDE = re.compile(
    r"\b(?:polic(?:y|ies)|terms|password|preferences|newsletter|subscription|menu|last(?= updated)|insurance"
    r"|(?:breakfast|parking|transfer|spa|upgrade|extra \w+|add-on)(?! included))\b(?:\W+\w+){0,7}\W*$"
)
NOT_BOOKED = re.compile(
    r"\b(?:estimate|quot(?:e|ation)|enquiry|inquiry|wait(?:ing)? ?list|call for papers|provisional|pro.?forma"
    r"|(?:booking|reservation) request|(?:complete|finish) your (?:booking|reservation)|price (?:alert|drop))\b"
)
UNCONFIRMED = re.compile(
    r"\b(?:not (?:yet )?(?:been )?(?:confirmed|booked|reserved)|not an? (?:booking|reservation|confirmation)"
    r"|this is (?:only |just )?an? (?:quot|estimate)"
    r"|(?:nothing|no (?:room|table|booking|reservation|seat)s?) (?:is|ha\w+ been) (?:booked|reserved|made|held))"
)
PITCH = re.compile(
    r"\b(?:still (?:thinking|looking|interested)|prices? (?:ha\w+ )?(?:dropped|start)|from (?:only |just )?[£€$]"
    r"|(?:get|grab|buy|book|secure|reserve) (?:your|now|today|here|online)|why not|hurry|selling fast|is waiting)"
)
ITS_READERS = re.compile(
    r"\b(?:booking|reservation|registration|appointment|your \w+)\b[^.\n]{0,60}\b(?:confirm|booked|reserved)"
    r"|\byou(?:'re| are|'ve| have) (?:now )?(?:booked|registered|reserved)"
)
GOODS = re.compile(r"\b(?:shipp(?:ed|ing)|dispatch(?:ed)?|deliver(?:y|ed)|parcel|subscription|warranty|domain)\b")
BILL = re.compile(r"\b(?:receipt|invoice|folio|bill)\b|发票|收据")
FULL_REFUND = re.compile(r"\bfull refund (?:has|will|is)|\b(?:been|be) (?:fully refunded|refunded in full)")
ENCLOSED_BILL = re.compile(
    r"(?m)^(?:final |tax )?(?:receipt|invoice|folio)\b|\b(?:receipt|invoice|folio|bill) is (?:attached|enclosed|below)"
    r"|\bbill\b[^\n]{0,40}\b(?:came|comes) to\b"
    r"|\b(?:attached|enclosed|here is|find)\b[^.\n]{0,20}\b(?:receipt|invoice|folio|bill)\b"
)


def news_in(text: str) -> Status | None:
    """Say what the text reports. A change that cancels one date and gives another is a change."""
    sentences = [sentence for sentence in SENTENCE.findall(text) if not sentence.endswith("?")]
    news = next((status for status, pattern in NEWS.items() if _is_stated(pattern, sentences)), None)
    return "changed" if news == "cancelled" and _is_stated(REPLACED, sentences) else news


def kind_of(subject: str, body: str) -> str:
    """Give the kind that the text speaks of most, or nothing. Tickets are for a journey if it names one."""
    named = [match.lastgroup or "" for match in KIND.finditer(f"{subject}\n{subject}\n{body}")]
    is_travel = "flight" in named or "journey" in named
    if is_travel:
        outranked = ("tickets", "journey") if "flight" in named else ("tickets",)
        named = [kind for kind in named if kind not in outranked]
    if re.search(r"(?s)check.?in\b.{0,200}check.?out\b", body):
        return "stay"
    if not is_travel and re.search(r"(?s)\barriv(?:al|ing|e)\b.{0,200}\bdepart", body):
        return "stay"
    return max(named, key=named.count, default="")


def _is_stated(pattern: re.Pattern[str], sentences: list[str]) -> bool:
    for match in filter(None, map(pattern.search, sentences)):
        lead = match.string[: match.start()]
        is_rule = RULES.search(lead + match[0]) or TERMS.match(match.string, match.start())
        if not (is_rule or any(guard.search(lead) for guard in (SUPPOSED, UNDONE, ASIDE))):
            return True
    return False
