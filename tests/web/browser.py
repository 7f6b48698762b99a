"""Chromium and Firefox behind one small interface. Neither can look up a host's name."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.web.support import until


def _program(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"{names[0]} is not installed")
    return path


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    for flag in (
        *("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"),
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("-headless")
    preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        driver.set_window_size(1250, 900)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return until(lambda: self.all(selector))[0]

    def text(self, selector):
        return self.one(selector).text

    def attributes(self, selector, name):
        script = "return [...document.querySelectorAll(arguments[0])]"
        script += ".map(one => one.getAttribute(arguments[1]))"
        return self.driver.execute_script(script, selector, name)

    def labelled(self, text, within=None):
        """The button, link or fold with these words."""
        path = f".//*[self::button or self::a or self::summary][normalize-space() = '{text}']"
        return self.in_view((within or self.driver).find_element(By.XPATH, path))

    def in_view(self, element):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    @contextmanager
    def loading(self):
        self.driver.execute_script("document.left = true")
        yield
        arrived = "return !document.left && document.readyState == 'complete'"
        until(lambda: self.driver.execute_script(arrived))

    def press(self, text, within=None):
        with self.loading():
            self.labelled(text, within).click()

    def press_twice(self, text):
        """The second click comes once the first has reached the server."""
        script = "const [button] = arguments; button.click(); setTimeout(() => button.click(), 150)"
        with self.loading():
            self.driver.execute_script(script, self.labelled(text))

    def fill(self, name, *values):
        self.one(f"[name='{name}']").send_keys("\n".join(map(str, values)))

    def tick(self, name):
        self.in_view(self.one(f"[name='{name}']")).click()

    def choose(self, selector, words):
        """The one option that has these words."""
        menu = Select(self.in_view(self.one(selector)))
        (index,) = (at for at, option in enumerate(menu.options) if words in option.text)
        menu.select_by_index(index)

    def chosen(self, selector):
        return Select(self.one(selector)).first_selected_option.text

    def download(self, text, ending):
        before = set(self.downloads.iterdir())
        self.labelled(text).click()

        def arrived():
            new = set(self.downloads.iterdir()) - before
            return [one for one in new if one.name.endswith(ending) and one.stat().st_size]

        return until(arrived, 60)[0]

    def fits(self):
        """Whether the page needs no scrolling sideways."""
        page = self.one("html")
        return page.get_property("scrollWidth") <= page.get_property("clientWidth")

    def errors(self):
        """What scripts threw and the page's policy blocked. Only Chromium tells."""
        return self.driver.get_log("browser") if self.driver.name == "chrome" else []
