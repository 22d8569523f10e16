"""What chat says besides a notice's own wording, in each language that NTF ships."""

from collections.abc import Mapping

from ntf.notices.sending.phrases import language_of

Words = Mapping[str, str]

_ENGLISH = {
    "approve": "Approve",
    "reject": "Reject",
    "send_back": "Send back",
    "open": "Open",
    "comment": "Comment",
    "cancel": "Cancel",
    "heading": "{label} from {requester}",
    "requester": "Requester",
    "share": "Your share",
    "after_cuts": "Amount after cuts",
    "yes": "Yes",
    "no": "No",
    "line": "1 line",
    "lines": "{count} lines",
    "more": "Open the request to see all of it.",
    "revised": "This is revision {number}.",
    "standing_in": "You are standing in for {name}.",
    "you approved": "You approved this on {time}.",
    "you rejected": "You rejected this on {time}.",
    "you sent back": "You sent this back on {time}.",
    "closed_by": "This task was {outcome} by {name} on {time}.",
    "closed": "This task was {outcome} on {time}.",
    "not_yours": "This task is not yours to decide now.",
    "not_here": "This cannot be decided in chat. Open it to decide.",
    "unchanged": "What you sent just now changed nothing.",
    "unknown": "NTF cannot tell that this account is an approver's. Open the request instead.",
    "off": "Your organisation has turned this channel off. Open the request to decide it.",
    "suspended": "Your organisation is suspended. Try again once it has been resumed.",
    "needs_comment": "Write a comment, so that the requester knows why.",
    "no_prompt": "The box for your comment could not be opened. Press the button again.",
    "pending": "This is still being saved. The message will change once it is.",
    "unavailable": "This may not have been saved. If the message does not change, try again.",
}

# Model-written. The last entries are the reasons for which a task closes.
_HINDI = {
    "approve": "स्वीकृत करें",
    "reject": "अस्वीकार करें",
    "send_back": "वापस भेजें",
    "open": "खोलें",
    "comment": "टिप्पणी",
    "cancel": "रद्द करें",
    "heading": "{requester} का अनुरोध ({label})",
    "requester": "अनुरोधकर्ता",
    "share": "आपका हिस्सा",
    "after_cuts": "कटौती के बाद राशि",
    "yes": "हाँ",
    "no": "नहीं",
    "line": "1 पंक्ति",
    "lines": "{count} पंक्तियाँ",
    "more": "पूरा विवरण देखने के लिए अनुरोध खोलें।",
    "revised": "यह संशोधन {number} है।",
    "standing_in": "यह निर्णय आपको {name} की ओर से लेना है।",
    "you approved": "आपने इसे {time} को स्वीकृत किया।",
    "you rejected": "आपने इसे {time} को अस्वीकार किया।",
    "you sent back": "आपने इसे {time} को वापस भेजा।",
    "closed_by": "यह कार्य {time} को {name} द्वारा {outcome}।",
    "closed": "यह कार्य {time} को {outcome}।",
    "not_yours": "इस कार्य पर निर्णय अब आपको नहीं लेना है।",
    "not_here": "इस पर चैट में निर्णय नहीं लिया जा सकता। निर्णय लेने के लिए इसे खोलें।",
    "unchanged": "आपने अभी जो भेजा, उससे कुछ नहीं बदला।",
    "unknown": "NTF इस खाते को किसी स्वीकृतिकर्ता से नहीं जोड़ सका। इसके बजाय अनुरोध खोलें।",
    "off": "आपके संगठन ने यह चैनल बंद कर दिया है। निर्णय लेने के लिए अनुरोध खोलें।",
    "suspended": "आपका संगठन निलंबित है। बहाल होने पर फिर से कोशिश करें।",
    "needs_comment": "टिप्पणी लिखें, ताकि अनुरोधकर्ता को कारण पता चले।",
    "no_prompt": "टिप्पणी का बॉक्स नहीं खुल सका। बटन फिर से दबाएँ।",
    "pending": "यह अभी सहेजा जा रहा है। सहेजे जाने पर संदेश बदल जाएगा।",
    "unavailable": "हो सकता है यह सहेजा न गया हो। संदेश न बदले, तो फिर से कोशिश करें।",
    "approved": "स्वीकृत किया गया",
    "rejected": "अस्वीकार किया गया",
    "sent back": "वापस भेजा गया",
    "cancelled": "रद्द किया गया",
    "approved after a timeout": "समय बीतने पर स्वीकृत हुआ",
    "rejected after a timeout": "समय बीतने पर अस्वीकार हुआ",
    "reassigned": "किसी और को सौंपा गया",
    "moved to another approver": "दूसरे स्वीकृतिकर्ता को भेजा गया",
    "moved to another version": "दूसरे संस्करण में ले जाया गया",
    "replaced by a new revision": "नए संशोधन से बदला गया",
    "no longer needed": "अनावश्यक हो गया",
    "put on hold": "रोका गया",
}


def words_in(locale: str | None) -> Words:
    return _HINDI if language_of(locale) == "hi" else _ENGLISH
