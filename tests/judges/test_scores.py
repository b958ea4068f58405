import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judges import detect_type, official_score, strict_score
from tests.support.needs import shared_data

TODAY = "Today is May 2, 2024. When is it?"


def vectors(name):
    lines = shared_data(f"atm/score-vectors-{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def disagreements(rows, score, key):
    return [
        row
        for row in rows
        if score(row["qtype"], row["question"], row["gold"], row["answer"]) != pytest.approx(row[key], abs=1e-4)
    ]


def test_official_score_and_detection_agree_with_the_committed_vectors():
    """The pairs are invented. Their `official` and `detected` are what ATM-Bench's evaluator (ef4e5df) gave.

    A row has no `detected` where our detection is known to differ.
    """
    rows = [
        json.loads(line) for line in Path(__file__).with_name("score-vectors.jsonl").read_text("utf-8").splitlines()
    ]
    assert len(rows) > 100
    assert disagreements(rows, official_score, "official") == []
    assert [row for row in rows if "detected" in row and detect_type(row["gold"]) != row["detected"]] == []


@pytest.mark.parametrize("name", ["invented", "real"])
def test_official_score_agrees_with_every_vector(name):
    assert disagreements(vectors(name), official_score, "official") == []


def test_strict_score_and_detection_agree_with_every_vector():
    rows = vectors("invented")
    assert disagreements(rows, strict_score, "strict") == []
    assert [row for row in rows if detect_type(row["gold"]) != row["detected"]] == []


def test_detection_gives_the_published_types():
    questions = json.loads(shared_data("atm/atm-bench.reconstructed.json").read_bytes())
    assert [detect_type(row["answer"]) for row in questions] == [row["qtype"] for row in questions]


@pytest.mark.parametrize(
    ("qtype", "golds"),
    [
        ("number", ["8 hours", "1:30pm", "£1,250.75", "On Friday, March 3rd.", "20190304", "7 (a guess)"]),
        ("list_recall", ["20190304_101112", "email201903040001; 20190304_101112.\n"]),
        ("open_end", ["1:30 PM", "A red kite", "4 nights", "93817", "Seven", "3%", "", "from"]),
    ],
)
def test_detect_type(qtype, golds):
    assert {gold: detect_type(gold) for gold in golds} == dict.fromkeys(golds, qtype)


@pytest.mark.parametrize(
    ("gold", "answer", "official", "strict"),
    [
        ("Unknown", "There is no evidence of that.", 1, 1),
        ("Unknown", "12", 0, 0),
        ("12", "12 (the rest is unknown)", 1, 1),
        ("£40", "Unknown. The nearest receipt is £40.", 0, 0),
        ("May 3", "Tomorrow.", 1, 1),
        ("May 3", "Yesterday.", 0, 0),
        ("15 spots.", "15", 1, 1),
        ("March 4, 2021", "4 March", 1, 1),
        ("March 4, 2021", "4 March 2022", 0, 0),
        ("March 4-9", "March 4 to 9", 1, 1),
        ("March 4-9", "March 4 to 8", 0, 0),
        ("from 2 to 4 pm", "2pm-4pm", 1, 1),
        ("noon", "12:00", 1, 1),
        ("£40", "$40", 0, 0),
        ("£40", "£40 (breakdown: £30 + £10)", 1, 1),
        ("7", "seven", 1, 1),
        ("3", "3 or 4", 0, 0),
        # The leaderboard's faults.
        ("9:15", "", 1, 0),
        ("£500", "£5000", 1, 0),
        ("5:30 PM", "17:30", 0, 1),
        ("1:30pm", "13:30", 0, 1),
        ("$4133.00", "$4133", 0, 1),
        ("£75", "75", 0, 1),
        ("March 4 at 16:00", "March 4", 1, 0),
    ],
)
def test_number_scores(gold, answer, official, strict):
    assert official_score("number", TODAY, gold, answer) == official
    assert strict_score("number", TODAY, gold, answer) == strict


RIGHT = {
    "£139.99": [
        "You paid £139.99 for the 64 GB kit on 3 May",
        "139,99 GBP",
        "£120 plus £19.99 delivery, totalling £139.99.",
        "It was reduced from £159.99 to £139.99.",
        "£139.99, not £159.99",
        "£139.99 (about $175)",
        "£139.99 for 2 or 3 items, see 20190304_101112",
        "一共139.99英镑",
    ],
    "$1,250": ["US$1250.00", "one thousand two hundred and fifty dollars", "1\u202f250 USD", "1.250,00 $"],
    "25 days": [
        "twenty-five",
        "From 3 May to 28 May, 25 days.",
        "a 25-day trip",
        "二十五天",
        "25 days, or 3 weeks",
    ],
    "March 4, 2021": [
        "04/03/2021",
        "3/4/21",
        "the 4th of March, 2021",
        "2021年3月4日",
        "2021-03-04T10:00:00",
    ],
    "17:30": [
        "5.30 p.m.",
        "5:30",
        "17:30:12",
        "17:30 to 19:00",
        "下午5点30分",
        "half past five in the evening",
    ],
    "11:00 to 13:00": ["11-1pm", "from 11 am until 1 pm", "between 11:00 and 13:00"],
    "June 7th-8th, 2022": ["7 and 8 June 2022", "June 7 to June 8"],
    "555-010-9999": ["(555) 010 9999"],
    "10.0.12.7": ["The address is 10.0.12.7."],
    "3": ["You took 3 photos on 4 May at 5 pm.", "３", "3 (2 photos and 1 video)"],
    "June 21": ["the twenty-first of June", "June twenty-first"],
    "5": ["Five, one of them blurred:\n1. a kite\n2. a heron\n3. a mill\n4. a weir"],
    "£5,000": ["£5k", "£5 000"],
    "About 1 hour.": ["About an hour."],
    "-4": ["It was −4 outside"],
}
WRONG = {
    "£139.99": [
        "£139.99 or £149.99",
        "Either £129.99 or perhaps £139.99",
        "£139.99, £149.99",
        "€139.99",
        "£1139.99",
        "not £139.99",
        "£139.99 and £20 for the case, totalling £159.99",
        "The booking said £139.99, but the final invoice was £150.",
        "£150 (the booking said £139.99)",
        "A was £1. B was £2. C was £139.99. D was £3.",
    ],
    "£64": ["You paid £139.99 for the 64 GB kit"],
    "25 days": ["25 hours", "24-25 days", "On 25 May", "between 25 and 30 days", "25.5 days"],
    "March 4, 2021": [
        "March 4 or 5, 2021",
        "March 14, 2021",
        "March 4 in 2020",
        "March 2021",
        "20210304_101112",
    ],
    "17:30": ["05:30", "5:30 am", "17:30 or 18:00", "between 17:30 and 19:00"],
    "Thursday 12:30": ["Friday at 12:30"],
    "555-010-9999": ["555-010-9998"],
    "1": ["No one else came; there were 4.", "Three:\n1. a kite\n2. a heron\n3. a mill"],
    "£5": ["£5k"],
    "4": ["-4", "14", "0.4", "Room A4"],
}


@pytest.mark.parametrize(("answers", "score"), [(RIGHT, 1), (WRONG, 0)], ids=["right", "wrong"])
def test_strict_score_compares_by_value(answers, score):
    pairs = [(gold, answer) for gold in answers for answer in answers[gold]]
    assert [pair for pair in pairs if strict_score("number", "What was it?", *pair) != score] == []


def test_a_price_is_not_a_count():
    assert strict_score("number", "How many tickets?", "5", "4 tickets at £5 each") == 0
    assert strict_score("number", "How much was a ticket?", "5", "4 tickets at £5 each") == 1


@pytest.mark.parametrize(
    ("gold", "answer", "official", "strict"),
    [
        ("20190304_101112, email201903040001.", "See EMAIL201903040001 and 20190304_101112.jpg", 1, 1),
        ("20190304_101112; 20190305_090000", '["20190304_101112", "20190306_090000"]', 1 / 3, 1 / 3),
        ("20190304_101112 20190305_090000", "20190304_101112, 20190305_090000", 0, 1),
        ("20190304_101112", "20190304_101112_resized", 0, 1),
        ("20190304_101112_001, 20190304_101112_002", "20190304_101112_001", 0.5, 0.5),
        ("20190304_101112(0)", "20190304_101112(0)", 1, 1),
        ("20190304_101112", "", 0, 0),
        ("kite and heron", "Heron, kite.", 1, 1),
        ("IMG_1, IMG_2", "- IMG_1.jpg\n- IMG_2.jpg", 0, 1),
        ("IMG_1, IMG_2", "The photos are photos/IMG_1.jpg and IMG_3.", 0, 1 / 3),
        ("IMG_1, email201903040001", "email201903040001", 0.5, 0.5),
    ],
)
def test_list_scores(gold, answer, official, strict):
    assert official_score("list_recall", "", gold, answer) == pytest.approx(official)
    assert strict_score("list_recall", "", gold, answer) == pytest.approx(strict)


@pytest.mark.parametrize("score", [official_score, strict_score])
def test_open_ended_questions_have_no_rule(score):
    with pytest.raises(ValueError, match="LLM judge"):
        score("open_end", "Where?", "Porto", "Porto")


PIECES = [
    *"0139£$:.,-/() ²٣İſ\ud800\0\n十点月",
    "pm",
    "May",
    " to ",
    "2024",
    "one",
    " hundred",
    "today",
    "th",
    " or ",
]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(st.sampled_from(["number", "list_recall"]), TEXTS | st.just(TODAY), TEXTS, TEXTS)
def test_no_text_crashes_a_scorer(qtype, question, gold, answer):
    assert 0 <= official_score(qtype, question, gold, answer) <= 1
    assert 0 <= strict_score(qtype, question, gold, answer) <= 1
    assert strict_score(qtype, question, gold, "") == 0
    assert detect_type(gold) in ("number", "list_recall", "open_end")


@given(st.integers(1, 10**9), st.integers(1, 10**4))
def test_strict_score_tells_any_two_amounts_apart(pence, more):
    gold = f"£{pence / 100:,.2f}"
    assert strict_score("number", "", gold, f"It cost {pence / 100:.2f} pounds.") == 1
    assert strict_score("number", "", gold, f"It cost {(pence + more) / 100:.2f} pounds.") == 0


@pytest.mark.parametrize("size", [100_000, pytest.param(2**20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("unit", ["9", "9,", "(", " ", "May 9 ", "one \ud800"])
def test_a_flood_of_anything_is_scored(unit, size):
    """A pattern that backtracked would take minutes on the longest answer that a trial may give."""
    flood = unit * (size // len(unit))
    for score in (official_score, strict_score):
        assert score("number", TODAY, "£127.50", flood) == 0
        assert score("list_recall", TODAY, "20190304_101112", flood) == 0


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        (
            "March 2024",
            ["Mar. 2024", "in March of 2024", "2024-03", "03/2024", "2024年3月", "March", "On 15 March 2024"],
            ["April 2024", "March 2023", "2024", "2024-04", "March or April 2024", "3 April 2024", "not March 2024"],
        ),
        ("May 2024", ["May", "2024-05-17"], ["I may say June 2024"]),
        ("March to May 2024", ["From March 2024 until May 2024"], ["April to May 2024"]),
        ("£40 in March 2024", ["March 2024: £40"], ["£40 in June 2024", "£41 in March 2024"]),
        ("3 nights in March", ["3 nights", "3 nights from 4 March"], ["3 nights in April"]),
        ("2024", ["March 2024"], ["March 2023"]),
        (
            "£412",
            [
                "Unknown Pleasures cost £412",
                "I found no evidence of a refund, so £412.",
                "There is no record of any charge other than £412",
                "I couldn't find a receipt but the email says £412",
            ],
            [
                "Unknown - I found no evidence of a £412 charge",
                "Unknown — perhaps £412",
                "Answer: **Unknown** (£412 was another trip)",
                "I don't know. £412?",
                "There is no record of a payment of £412.",
                "I could not find a £412 charge",
            ],
        ),
    ],
)
def test_strict_score_reads_months_and_abstentions(gold, right, wrong):
    assert [answer for answer in right + wrong if strict_score("number", "", gold, answer)] == right


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("5 km", ["5km", "5 kilometres", "five kilometers", "5"], ["5 miles", "5 m", "5 kg", "5 km/h", "5k miles"]),
        ("3 kg", ["3 kilos", "3 公斤"], ["3 lb", "3 pounds", "3 g"]),
        ("12 lb", ["12 lbs", "12 pounds"], ["12 oz", "£12"]),
        ("2 litres", ["2 L", "2 liters"], ["2 gallons", "2 ml"]),
        ("21°C", ["21 degrees Celsius", "21 degrees", "21℃"], ["21°F"]),
        ("500 ZAR", ["ZAR 500", "500 rand", "500 South African rand", "500"], ["500 USD", "$500", "500 pesos"]),
        ("900 HUF", ["900 forints", "huf 900"], ["900 PLN", "900 zł", "900 ISK"]),
        ("40 TRY", ["₺40", "40 lira", "TRY40", "I would try 40"], ["40 MAD", "40 RON"]),
        ("70 MXN", ["70 pesos", "$70", "70 Mexican pesos"], ["70 Chilean pesos", "70 CLP", "US$70"]),
        ("£1.5 million", ["£1,500,000", "£1.5m", "1.5 million pounds", "£1500k"], ["£1.5", "£1.5 billion", "£1.5k"]),
        ("2,000,000", ["two million", "2 mn", "200万", "20 lakh"], ["2", "2 thousand", "half a million"]),
        (
            "2",
            ["Twice.", "Twice: once in May and once in June."],
            ["Once.", "Thrice", "Once or twice", "3, so not twice"],
        ),
        ("Once", ["1", "One time", "Only once."], ["Twice", "3 times, once in May", "I looked at once"]),
    ],
)
def test_strict_score_reads_units_currencies_scales_and_counts(gold, right, wrong):
    assert [answer for answer in right + wrong if strict_score("number", "What was it?", gold, answer)] == right


@pytest.mark.parametrize(
    ("question", "answer", "score"),
    [
        ("How many yuan did the taxi cost?", "213 yuan", 1),
        ("How many RMB was it?", "¥213", 1),
        ("How much was the taxi?", "213 yuan", 1),
        ("How many yuan did the taxi cost?", "213 euros", 0),
        ("How many photos did I take?", "213 yuan", 0),
    ],
)
def test_money_is_a_count_only_of_the_currency_that_was_asked_for(question, answer, score):
    assert strict_score("number", question, "213", answer) == score
