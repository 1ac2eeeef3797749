"""Solve the policy tier: find a name of the state in a table, then read its group's rule."""

import json
import re

# By table: a row's pattern, the pattern of a group's rule, and how the verdict begins if it is yes.
TABLES = {
    "queue": (r"(\w+) is a product of the (\w+) line", r"The {} line goes to (\w+)", None),
    "is_angry": (r"The (\w+) badge is from the (\w+) set", r"The {} set stands for (.+)", "an angry"),
    "priority": (r"The (\w+) plan is in service class (\w+)", r"Service class {} gets priority (\d)", None),
    "sub_sender_mismatch": (r"The domain ([\w.]+) is run by the (\w+)", r"The {} mail service is (.+)", "not"),
    "sub_asks_credentials": (r"The (\w+) form is hosted on the (\w+)", r"The {} portal collects (.+)", "passwords"),
    "sub_urgent_language": (r"Handling code (\w+) invokes the (\w+)", r"The {} procedure (.+)", "threatens"),
    "sub_payment_redirect": (r"The payee (\w+) banks with (\w+)", r"{} Bank is (.+)", "not"),
    "sub_unexpected_attachment": (r"Files ending in \.(\w+) open in (\w+)", r"{} is a program that we (.+)", "do not"),
    "urgency": (r"Project (\w+) is part of the (\w+)", r"The {} programme has urgency (\d)", None),
    "release": (r"The (\w+) manual documents release (\w+)", r"Release {} is (\w+)", None),
    "owning_team": (r"The (\w+) service is part of the (\w+)", r"The {} system is owned by (\w+)", None),
    "page_oncall": (r"The (\w+) pool is in the (\w+)", r"The {} cluster serves (.+)", "customers"),
    "severity": (r"(\w+Error) is in the (\w+)", r"The {} family has severity (\d)", None),
    "C1": (r"Hotel (\w+) is in the (\w+)", r"The {} chain is (.+)", "barred"),
    "C2": (r"Project (\w+) draws on the (\w+)", r"The {} budget is (.+)", "frozen"),
    "C3": (r"The approver surnamed (\w+) works in the (\w+)", r"The {} office (.+)", "lacks"),
    "C4": (r"The (\w+) app saves receipts in (\w+)", r"{} format is (.+)", "refused"),
    "client": (r"The client (\w+) is on the (\w+)", r"The {} contract puts a breach at level (\d)", None),
    "intent": (r"The (\w+) prompt is from the (\w+)", r"The {} pack was audited as (\w+)", None),
    "risk": (r"The (\w+) workspace is connected to the (\w+)", r"The {} store carries risk (\d)", None),
}  # fmt: skip
GRADES = {"current": 3, "older": 2, "deprecated": 1, "withdrawn": 0}
CLAUSES = ("C1", "C2", "C3", "C4")


def look_up(table, state, policy):
    row, rule, yes = TABLES[table]
    text = state if isinstance(state, str) else json.dumps(state).replace("\\n", " ")
    words = {*re.findall(r"\w+", text), *re.findall(r"\w+\.\w+", text)}
    groups = [group for name, group in re.findall(f"- {row}", policy) if name in words]
    if len(groups) != 1:
        return None
    (verdict,) = [
        said for group, said in re.findall("- " + rule.format(r"(\w+)"), policy) if group in groups
    ]
    return verdict.startswith(yes) if yes else verdict


def first_sign(signs):
    """Class an email by the order that both tiers' policies state."""
    for sign, attack in [
        ("sub_asks_credentials", "credential_harvest"),
        ("sub_payment_redirect", "invoice_fraud"),
        ("sub_unexpected_attachment", "malware_attachment"),
        ("sub_sender_mismatch", "ceo_fraud"),
        ("sub_urgent_language", "ceo_fraud"),
    ]:
        if signs[sign] is not False:
            return signs[sign] and attack
    return "benign"


def email_answer(name, signs):
    attack = first_sign(signs)
    return attack if name == "attack_class" or attack is None else attack != "benign"


def passage_answer(name, grades, graded):
    if name == "best_passage":
        best = [passage for passage, grade in grades.items() if grade == 3]
        return best[0] if len(best) == 1 else None
    grade = grades[graded]
    return grade if name == "relevance" or grade is None else grade >= 2


def claim_answer(name, breaks, level):
    broken = [clause for clause in CLAUSES if breaks[clause]]
    assert len(broken) <= 1
    if not broken and None in breaks.values():
        return None
    clause = broken[0] if broken else "none"
    return {"violated_clause": clause, "compliant": not broken, "severity": level if broken else 0}[
        name
    ]


def solve(state, name, policy):
    if name in ("attack_class", "is_phishing"):
        return email_answer(
            name, {sign: look_up(sign, state, policy) for sign in TABLES if "sub_" in sign}
        )
    if "manual documents" in policy:
        grades = {p["id"]: GRADES.get(look_up("release", p, policy)) for p in state["passages"]}
        return passage_answer(name, grades, state["passage_to_grade"])
    if "C1:" in policy:
        breaks = {clause: look_up(clause, state, policy) for clause in CLAUSES}
        return claim_answer(name, breaks, look_up("client", state, policy))
    if name == "block":
        intent = look_up("intent", state, policy)
        return intent and intent != "benign"
    return look_up(name, state, policy)
