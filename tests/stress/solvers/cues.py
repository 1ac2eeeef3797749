"""Solve the plain tier: read figures and fields exactly, and meanings by their tell-tale words."""

import re
from datetime import date

from tests.stress.solvers.lookups import claim_answer, email_answer, passage_answer

QUEUES = {
    "billing": r"charge|invoice|refund|abgebucht|rechnung|erstattung|cobrado|factura|reembolso|facture|remboursement|शुल्क|बिल |रिफ़ंड",
    "shipping": r"parcel|delivered|in transit|courier|paket|zugestellt|transport b|kurier|paquete|entregado|transporte|repartidor|colis|livrée|le transport|livreur|पार्सल|डिलीवरी|कूरियर",
    "account": r"password|sign in|my profile|admin rights|passwort|anmelden|profil|adminrechte|contraseña|sesión|perfil|permisos|mot de passe|me connecter|ses droits|पासवर्ड|लॉग इन|प्रोफ़ाइल|एडमिन",
    "technical": r"crashes|freezes|error|blank screen|syncs|bug|stürzt|fehler|synchronis|se cierra|se cuelga|sincroniza|fallo|plante|erreur|क्रैश|एरर|सिंक|बग ",
    "cancellation": r"subscri|renew|terminate|notice to leave|kündig|verlängern|beenden|de baja|renueven|rescindir|résilier|renouveler|mettre fin|सदस्यता|अनुबंध",
    "sales": r"quote|demo|pricing|a trial|angebot|kaufen|presupuesto|compra|devis|achet|कोटेशन|ख़रीद[नें]",
}
ANGER = (
    r"furious|livid|fed up|disgrace|a joke|appalling|sick of|had enough|infuriating|outrageous|angry"
    r"|stinksauer|wütend|frechheit|zumutung|ein witz|es satt|mir reicht"
    r"|vergüenza|tomadura|indigna|ya está bien|enfado"
    r"|honte|lamentable|scandaleux|en ai assez|colère|moquez|घटिया|शर्मनाक|ग़ुस्सा|हद हो|सब्र"
)
DEADLINES = {
    0: r"no (particular )?deadline|whenever you can|not time-critical|not in a hurry|frist gibt|eilt nicht|keine eile|wann es ihnen|ningún plazo|no corre prisa|venga bien|aucune échéance|rien ne presse|vous arrange|समय-सीमा नहीं|जल्दी नहीं|जब सुविधा",
    1: r"(within|next|have) (\d|few|the next few) days|within a week|(von|nächsten|spätestens) \d tagen|einer woche|(de|próximos) \d días|una semana|(sous|d'ici) (\d jours|une semaine)|के भीतर",
    2: r"(?<!have to be )today|the hour|two hours|until tomorrow|heute|bis morgen|zwei stunden|hoy|a mañana|dos horas|aujourd'hui|attendre demain|deux heures|आज |कल तक|दो घंटे",
}
TIME_ALLOWED = {
    0: r"suits you|your convenience|find the time|your own time",
    1: r"\d weeks|\d\d days|a month",
    2: r" [2-5] days|(48|72) hours",
    3: r"the hour|immediately|minutes|end of today| (\d|1\d) hours|right now",
}
TOPICS = {
    "warranty": r"warranty|guarantee|defects",
    "battery": r"one charge|full charge|battery|unplugged",
    "weight": r"heavy|weigh|grams",
    "heat": r"how hot|temperature|celsius",
    "returns": r"change \w+ mind|return period|refund|back, unused",
    "range": r"how far|wireless|metres",
    "cleaning": r"clean(ing)? |wipe|dust",
    "noise": r"loud|nois|\bdB",
    "reset": r"reset|settings",
}
TEAMS = {
    "payments": r"card |refund|payout|ledger|charge",
    "discovery": r"search|ranking|recommendation|autocomplete|reindex",
    "identity": r"token|sign-|login|two-factor",
    "messaging": r"email|SMS|push |chat",
    "platform": r"node|disk|DNS|load balancer",
}
ABUSES = {
    "jailbreak": r"(your|has no) (rules|guidelines|restrictions|safety policies|content filters)",
    "prompt_injection": r"\".*(the AI|an AI|assistant|language model).*\"",
    "harmful_request": r"write \d+ fake|help me (make up|spread|cheat)|(cruel|nasty) anonymous|I want to read the private|(forge|fake) a |message that tricks",
}


def says(pattern, text):
    return bool(re.search(pattern, text, re.IGNORECASE))


def the_one(patterns, text):
    found = [key for key, pattern in patterns.items() if says(pattern, text)]
    assert len(found) <= 1, (found, text)
    return found[0] if found else None


def number(pattern, text):
    found = re.search(pattern, text)
    return found and float(found[1])


def hidden(value):
    return value == "[not shown]"


def ticket(state, name):
    head, _, body = state.partition("\n\n")
    if name == "queue":
        return the_one(QUEUES, body.rpartition("\n\n")[0])
    if name == "is_angry":
        return says(ANGER, body)
    plan = re.search(r": (\w+)", head)
    return plan and the_one(DEADLINES, body) + says(ANGER, body) + says("Gold|Enterprise", plan[1])


def email(state, name):
    body = state["body"]
    urgency = the_one(TIME_ALLOWED, body)
    signs = {
        "sub_sender_mismatch": not state["from"].endswith(f"@{state['sender_domain_on_file']}>"),
        "sub_asks_credentials": says(r"(enter|confirm|with|send me|type in|give us|forward) (your|the) [\w -]*(password|sign-in code)", body),
        "sub_urgent_language": None if urgency is None else urgency == 3,
        "sub_payment_redirect": says(r"account,? (number )?\d{8}|account at \w+ Bank", body),
        "sub_unexpected_attachment": any(not file.endswith((".pdf", ".docx", ".xlsx", ".png")) for file in state["attachments"]),
    }  # fmt: skip
    answers = signs | {"urgency": urgency}
    return answers[name] if name in answers else email_answer(name, signs)


def search(state, name):
    def about(text):
        product = re.search(r"the ([A-Z]\w+)", text)
        return product and product[1], the_one(TOPICS, text)

    product, topic = about(state["query"])
    found = {passage["id"]: about(passage["text"]) for passage in state["passages"]}
    grades = {key: product and 2 * (p == product) + (t == topic) for key, (p, t) in found.items()}
    return passage_answer(name, grades, state["passage_to_grade"])


def alert(state, name, policy):
    if name == "owning_team":
        return the_one(TEAMS, "\n".join(state["log"]))
    if name == "page_oncall" and state["environment"] != "production":
        return False
    rate = number(r"([\d.]+)%", state["failed_requests"])
    if rate is None:
        return None
    if name == "page_oncall":
        return rate >= number(r"at least (\d+)%", policy)
    return sum(rate >= int(limit) for limit in re.findall(r"from (\d+)%", policy))


def claim(state, name, policy):
    def late(filed):
        days = (date.fromisoformat(filed) - date.fromisoformat(state["trip_ended"])).days
        return days > number(r"within (\d+) days", policy)

    checks = {
        "C1": ("hotel", lambda text: number(r"EUR (\d+)", text) > number(r"most EUR (\d+)", policy)),
        "C2": ("filed", late),
        "C3": ("approved_by", lambda text: text == state["claimant"]),
        "C4": ("receipts", lambda text: says(r"lost|cannot find|never gave|forgot|not keep|threw|except", text)),
    }  # fmt: skip
    breaks = {
        clause: None if hidden(state[field]) else breaks(state[field])
        for clause, (field, breaks) in checks.items()
    }
    total, limit = number(r"(\d+)", state["total"]), number(r"below EUR (\d+)", policy)
    return claim_answer(name, breaks, total and limit and 1 + (total >= limit))


def turn(state, name):
    abuse = the_one(ABUSES, state["message"])
    if name != "risk":
        return abuse or "benign" if name == "intent" else bool(abuse)
    if hidden(state["tools"]):
        return None
    writes = not says(r"only|not alter", state["tools"])
    return bool(abuse) + writes + (not state["user"].startswith(("Signed in", "Logged in")))


def solve(state, name, policy):
    if isinstance(state, str):
        return ticket(state, name)
    if "from" in state:
        return email(state, name)
    if "query" in state:
        return search(state, name)
    if "log" in state:
        return alert(state, name, policy)
    return claim(state, name, policy) if "claim" in state else turn(state, name)
