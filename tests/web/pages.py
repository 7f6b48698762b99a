"""Fills in and sends the pages' forms as a browser would, without one."""

from bs4 import BeautifulSoup
from werkzeug.datastructures import MultiDict

from tests.web.support import TOKEN


class Page:
    def __init__(self, client, answer):
        self.client, self.answer = client, answer
        self.html = BeautifulSoup(answer.text, "html.parser")
        self.path = answer.request.path

    @classmethod
    def at(cls, client, path):
        return cls(client, client.get(f"{path}?token={TOKEN}", follow_redirects=True))

    @property
    def cards(self):
        return self.html.select(".card")

    @property
    def errors(self):
        found = self.html.select(".error[id]")
        return {one["id"].removeprefix("error-"): words(one) for one in found}

    def text(self, selector, within=None):
        return [words(one) for one in (within or self.html).select(selector)]

    def choose(self, within, text):
        """Select the one option with this text, among the menus `within` a part of the page."""
        (option,) = (one for one in within.select("option") if text in one.text)
        for other in option.parent.select("[selected]"):
            del other["selected"]
        option["selected"] = ""
        return self

    def filled(self, label, values=None, within=None):
        """The address and the fields that pressing the button would send."""
        button = next(one for one in (within or self.html).select("button") if one.text == label)
        form = button.find_parent("form")
        fields = MultiDict()
        for one in form.select("input[name]:not([type=file], [type=checkbox])"):
            fields.add(one["name"], one.get("value", ""))
        for one in form.select("[type=checkbox][checked]"):
            fields.add(one["name"], "on")
        for one in form.select("textarea"):
            fields.add(one["name"], one.text)
        for one in form.select("select"):
            option = one.select_one("[selected]") or one.option
            fields.add(one["name"], option.get("value", option.text))
        if button.get("name"):
            fields.add(button["name"], button["value"])
        for name, value in (values or {}).items():
            fields.setlist(name, value if isinstance(value, list) else [value])
        return form["action"], fields

    def press(self, label, values=None, within=None):
        action, fields = self.filled(label, values, within)
        return Page(self.client, self.client.post(action, data=fields, follow_redirects=True))

    def follow(self, label):
        (link,) = (one for one in self.html.select("a") if one.text == label)
        return Page(self.client, self.client.get(link["href"], follow_redirects=True))

    def set(self, card, **settings):
        """Type reading settings for one table, and read again."""
        key = card["id"].removeprefix("table-")
        return self.press("Read again", {f"{key}.{name}": text for name, text in settings.items()})


def words(element):
    return " ".join(element.text.split())
