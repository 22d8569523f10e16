"""The few words around a notice's own, in each language that NTF ships."""

from collections.abc import Mapping

_ENGLISH = {
    "open": "Open",
    "decide": "Review and decide",
    "decide_by_link": "Decide without signing in",
    "open_in": "Open in {module}",
    "answer": "Answer",
    "personal": "This link is for you alone, so please do not forward this e-mail.",
    "digest": "Your daily digest: {count} notifications",
    "more": "See {count} more",
    "sent_by": "Sent by {sender}.",
    "preferences": "Notification preferences",
    "unsubscribe": "Unsubscribe",
    "confirm": "Stop these e-mails?",
    "confirm_detail": "{sender} will no longer e-mail you about:",
    "done": "You are unsubscribed",
    "done_detail": "You can turn these e-mails on again in your preferences.",
}

# Model-written.
_HINDI = {
    "open": "खोलें",
    "decide": "देखें और निर्णय लें",
    "decide_by_link": "साइन इन किए बिना निर्णय लें",
    "open_in": "{module} में खोलें",
    "answer": "उत्तर दें",
    "personal": "यह लिंक केवल आपके लिए है, इसलिए कृपया यह ई-मेल आगे न भेजें।",
    "digest": "आपका दैनिक सारांश: {count} सूचनाएँ",
    "more": "{count} और देखें",
    "sent_by": "{sender} की ओर से भेजा गया।",
    "preferences": "सूचना की प्राथमिकताएँ",
    "unsubscribe": "सदस्यता छोड़ें",
    "confirm": "ये ई-मेल बंद करें?",
    "confirm_detail": "{sender} अब आपको इनके बारे में ई-मेल नहीं भेजेगा:",
    "done": "आपकी सदस्यता समाप्त हो गई है",
    "done_detail": "आप अपनी प्राथमिकताओं में ये ई-मेल फिर से चालू कर सकते हैं।",
}


def language_of(locale: str | None) -> str:
    return (locale or "en").replace("_", "-").partition("-")[0].lower()


def phrases(locale: str | None) -> Mapping[str, str]:
    return _HINDI if language_of(locale) == "hi" else _ENGLISH
