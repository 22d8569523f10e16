"""A form that stays open, as in a browser's tab, while other things happen."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    """The fields that a browser would post from each form."""

    def __init__(self, html):
        super().__init__()
        self.forms, self._open = [], None
        self._in_form, self._templates = False, 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({})
            self._in_form = True
        elif tag == "template":
            self._templates += 1
        elif self._templates or not self._in_form:
            return
        elif tag == "input" and "name" in given:
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                self.forms[-1].setdefault(given["name"], []).append(given.get("value") or "")
        elif tag in ("select", "textarea"):
            self._open = tag, self.forms[-1].setdefault(given["name"], [])
        elif tag == "option" and self._open and (not self._open[1] or "selected" in given):
            self._open[1][:] = [given.get("value")]

    def handle_data(self, text):
        if self._open and (self._open[0] == "textarea" or self._open[1] == [None]):
            self._open[1][:] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag == "form":
            self._in_form = False
        elif tag == "template":
            self._templates -= 1
        elif tag in ("select", "textarea") and self._open:
            self._open[1][:] = self._open[1] or [""]
            self._open = None


class Tab:
    """The edit form of a page that has the field `having`."""

    def __init__(self, client, page, having):
        self._client, self._having = client, having
        self._read(page)

    @classmethod
    async def open(cls, client, path, having):
        return cls(client, await client.get(path), having)

    def _read(self, page):
        edits = (form for form in _Forms(page.text).forms if "_was" in form)
        self.fields = next((form for form in edits if self._having in form), None)

    def __getitem__(self, name):
        return self.fields[name][-1]

    async def save(self, typed=None, action=None):
        page = await self._client.post(action or self["_form"], data=self.fields | (typed or {}))
        self._read(page)
        return page
