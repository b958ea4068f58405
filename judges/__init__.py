"""Answer scores, the LLM judge and evidence usage."""

from judges.atm_score import official_score
from judges.evidence import Diagnosis, diagnose, precision_recall
from judges.llm import (
    Request,
    Verdict,
    Wording,
    answer_request,
    ask_judge,
    current_wording,
    load_rubric,
    support_request,
)
from judges.lookup import ItemLookup, Source
from judges.offline import offline_reply
from judges.panel import kappa, majority
from judges.question_type import detect_type
from judges.strict import listed_items, strict_score
from judges.transcript import Shown, find_cited, find_seen, shows_any
from judges.verbatim import Verbatim, fields_for, fill, verbatim_request
from judges.words import QuestionType, abstains

__all__ = [
    "Diagnosis",
    "ItemLookup",
    "QuestionType",
    "Request",
    "Shown",
    "Source",
    "Verbatim",
    "Verdict",
    "Wording",
    "abstains",
    "answer_request",
    "ask_judge",
    "current_wording",
    "detect_type",
    "diagnose",
    "fields_for",
    "fill",
    "find_cited",
    "find_seen",
    "kappa",
    "listed_items",
    "load_rubric",
    "majority",
    "official_score",
    "offline_reply",
    "precision_recall",
    "shows_any",
    "strict_score",
    "support_request",
    "verbatim_request",
]
