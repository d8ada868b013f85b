"""Drives headless Chromium through a pair of pipes, by its DevTools protocol."""

import json
import os
import select
import subprocess

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # It cannot be had as root, and the only pages are our own.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,1000",
]
TIMEOUT_SECONDS = 120


class Browser:
    def __init__(self, executable, profile):
        # It takes commands on descriptor 3 and answers on 4.
        redirect = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(
            ["sh", "-c", redirect, "sh", executable, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread = b""
        self.last_id = 0
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()  # It ends when its pipe does.
        self.process.wait(TIMEOUT_SECONDS)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)[0], "Chromium does not answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        while not any(e["name"] == "load" and e["loaderId"] == loader for e in self.seen("Page.lifecycleEvent")):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """Evaluates the expression for every element `e` that matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => {expression})")

    def click(self, selector, text):
        """Clicks with the mouse on the first match that starts with `text`."""
        index = [each.startswith(text) for each in self.each(selector)].index(True)
        x, y = self.evaluate(f"""{{
            const element = document.querySelectorAll({json.dumps(selector)})[{index}];
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type(self, selector, text):
        self.each(selector, "(e.focus(), e.select())")
        self.call("Input.insertText", text=text)
