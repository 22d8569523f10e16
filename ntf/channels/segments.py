"""How many parts a carrier splits an SMS into, which is what it bills."""

_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_DOUBLE = frozenset("\f^{}\\[]~|€")


def count_segments(text: str) -> int:
    if set(text) <= _GSM | _GSM_DOUBLE:
        widths, whole, part = [2 if c in _GSM_DOUBLE else 1 for c in text], 160, 153
    else:
        widths, whole, part = [2 if ord(c) > 0xFFFF else 1 for c in text], 70, 67
    if sum(widths) <= whole:
        return 1
    parts, used = 1, 0
    for width in widths:  # A double-width character is never cut in two.
        if used + width > part:
            parts, used = parts + 1, 0
        used += width
    return parts
