"""Answer scores, the LLM judge and evidence usage."""

from judges.evidence import Diagnosis, diagnose, precision_recall
from judges.library import Library, Source
from judges.llm import Request, Verdict, answer_request, ask_judge, load_rubric, support_request
from judges.official import detect_type, official_score
from judges.offline import offline_reply
from judges.panel import kappa, majority
from judges.strict import strict_score
from judges.transcript import Shown, find_cited, find_seen

__all__ = [
    "Diagnosis",
    "Library",
    "Request",
    "Shown",
    "Source",
    "Verdict",
    "answer_request",
    "ask_judge",
    "detect_type",
    "diagnose",
    "find_cited",
    "find_seen",
    "kappa",
    "load_rubric",
    "majority",
    "official_score",
    "offline_reply",
    "precision_recall",
    "strict_score",
    "support_request",
]
