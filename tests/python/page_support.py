"""Reading the program's pages: as markup, and in Debian's headless Chromium."""

import io
import json
import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def all(self, tag=None) -> list["Element"]:
        found = []
        for child in self.children:
            if isinstance(child, Element):
                found += [child] * (tag in (None, child.tag)) + child.all(tag)
        return found

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in ("meta", "input", "img"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read_page(path) -> Element:
    """Fails unless every element is closed in its turn."""
    parser = _Parser()
    parser.feed(Path(path).read_text(encoding="utf-8"))
    (root,) = parser.open
    return root


def outlined(tile: Element, class_name: str, shape: tuple[int, int]) -> np.ndarray:
    """The pixels, [across, down], inside a tile's outlines by the even-odd rule."""
    crossings = np.zeros((shape[0] + 1, shape[1]), int)
    for path in tile.all("path"):
        for loop in path.attributes["d"].split("z")[:-1] * (path.attributes["class"] == class_name):
            start, steps = re.fullmatch(r"M(\d+ \d+)(.*)", loop).groups()
            corners = [np.array(start.split(), int)]
            for command, step in re.findall(r"([hv])(-?\d+)", steps):
                corners.append(corners[-1] + int(step) * np.array([command == "h", command == "v"]))
            for (u, v), (_, next_v) in zip(corners, corners[1:] + corners[:1], strict=True):
                crossings[u, min(v, next_v) : max(v, next_v)] += 1
    return crossings.cumsum(0)[:-1] % 2 == 1


@contextmanager
def chromium(*switches):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for switch in (
        "--headless",
        "--no-sandbox",  # which needs more rights than a container has
        "--disable-dev-shm-usage",
        "--window-size=1320,1000",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--enable-unsafe-swiftshader",  # WebGL without a GPU
        *switches,
    ):
        options.add_argument(switch)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.binary_location = shutil.which("chromium")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@contextmanager
def opened(browser, path):
    """Afterwards, checks that the page asked for nothing and that nothing was refused or thrown."""
    address = Path(path).resolve().as_uri()
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(address)
    yield
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in asked if not url.startswith("data:")] == [address]
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def screenshot(element) -> np.ndarray:
    """[down, across, colour], once the browser has drawn it in the middle of the window."""
    element.parent.execute_async_script(
        "arguments[0].scrollIntoView({block: 'center'});"
        "requestAnimationFrame(() => requestAnimationFrame(arguments[1]))",
        element,
    )
    return np.asarray(Image.open(io.BytesIO(element.screenshot_as_png)).convert("RGB")).astype(int)
