"""`attnlab start`, and a notebook open in it, worked with the keyboard and the mouse."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from servers import jupyter_server

_PANEL = "window.jupyterapp?.shell.currentWidget"


def attnlab_start(folder, theme="Light"):
    return offline_jupyterlab(["attnlab", "start", folder], folder, theme)


@contextmanager
def offline_jupyterlab(command, cwd, theme="Light"):
    """With settings of its own, and no check for news or updates."""
    settings = {
        "notification": {"fetchNews": "false", "checkForUpdates": False},
        "themes": {"theme": f"JupyterLab {theme}"},
    }
    with tempfile.TemporaryDirectory() as home:
        plugin = Path(home, "settings", "@jupyterlab", "apputils-extension")
        plugin.mkdir(parents=True)
        for name, values in settings.items():
            (plugin / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
        options = [
            f"--LabApp.user_settings_dir={Path(home, 'settings')}",
            f"--LabApp.workspaces_dir={Path(home, 'workspaces')}",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            "--LabApp.expose_app_in_browser=True",
        ]
        with jupyter_server([*command, *options], cwd=cwd) as server:
            yield server


def visit(page, server, path):
    """A path under `lab` also logs the page in, which the formgrader's own pages do not."""
    page.goto(f"{server.info['url']}{path}?token={server.info['token']}")


class OpenNotebook:
    """JupyterLab's own objects only find cells, and tell when they have run."""

    def __init__(self, page, server, path):
        self.page = page
        visit(page, server, f"lab/tree/{path}")
        page.wait_for_function(
            f"""path => {{
                const panel = {_PANEL}, kernel = panel?.sessionContext?.session?.kernel;
                return panel?.context?.path === path && panel.context.isReady
                    && kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }}""",
            arg=path,
        )
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)

    def cell(self, key):
        """Scrolls to the cell with this id, or else the first code cell that holds this text."""
        found = self.page.evaluate(
            f"""async key => {{
                const notebook = {_PANEL}.content, cells = notebook.widgets;
                const cell = cells.find(each => each.model.id === key) ?? cells.find(
                    ({{model}}) => model.type === "code" && model.sharedModel.source.includes(key));
                await notebook.scrollToCell(cell, "start");
                return cell.node.dataset.cell = cell.model.id;
            }}""",
            key,
        )
        return self.page.locator(f'[data-cell="{found}"]:visible')

    def run(self, key):
        """Returns the cell's output."""
        cell = self._edit(key)
        model = f"{_PANEL}.content.widgets.find(c => c.model.id === id).model"
        name = cell.get_attribute("data-cell")
        before = self.page.evaluate(f"id => {model}.executionCount ?? 0", name)
        self.page.keyboard.press("Control+Enter")
        self.page.wait_for_function(
            f"([id, before]) => {model}.executionCount > before"
            f" && {_PANEL}.sessionContext.session.kernel.status === 'idle'",
            arg=[name, before],
        )
        return cell.locator(".jp-OutputArea")

    def type_last_line(self, key, line):
        cell = self._edit(key)
        self.page.keyboard.press("Control+End")
        self.page.keyboard.press("Shift+Home")
        self.page.keyboard.type(line)
        expect(cell.locator(".cm-line").last).to_have_text(line)

    def paste(self, key, source):
        self._edit(key)
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(source)

    def save(self):
        self.page.evaluate(
            f"""() => {{
                window.saved = false;
                {_PANEL}.context.saveState.connect((_, to) => window.saved = to === "completed");
            }}"""
        )
        self.page.keyboard.press("Control+s")
        self.page.wait_for_function("window.saved")

    def restart_kernel(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.restartKernel()")

    def _edit(self, key):
        cell = self.cell(key)
        cell.locator(".cm-line").first.click()
        expect(cell.locator(".cm-content")).to_be_focused()
        return cell
