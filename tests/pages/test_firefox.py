"""Copying, saving and printing in a stock Firefox, which Playwright cannot drive."""

import base64
import shutil
import socket
import subprocess
from xml.etree import ElementTree

import pytest

marionette = pytest.importorskip("marionette_driver", reason="needs marionette-driver")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE = {
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "nimbus.rollouts.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}

pytestmark = pytest.mark.skipif(FIREFOX is None, reason="needs firefox on the PATH")


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    saving = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    driver = marionette.marionette.Marionette(
        bin=FIREFOX,
        app="fxdesktop",
        port=port,
        headless=True,
        prefs=OFFLINE | saving,
        gecko_log=str(tmp_path_factory.mktemp("firefox") / "log"),
    )
    driver.start_session()
    yield driver
    driver.cleanup()


@pytest.fixture
def find(firefox, pages):
    firefox.navigate("about:blank")
    firefox.navigate(f"{(pages / 'run.html').as_uri()}#fragments&show=Wordy")
    return lambda selector: firefox.find_element("css selector", f"#fragments {selector}")


def test_a_tree_is_copied_and_saved(firefox, find, downloads):
    wait = marionette.Wait(firefox, timeout=20)
    find(".panel:not(.away) [data-copy]").click()
    field = firefox.execute_script(
        "return document.body.appendChild(document.createElement('input'))"
    )
    field.send_keys(marionette.keys.Keys.CONTROL, "v")
    assert field.get_property("value") == find(".panel:not(.away) .notation code").text

    find(".panel:not(.away) [data-save]").click()
    (saved,) = wait.until(lambda _: [it for it in downloads.glob("*.svg") if it.stat().st_size])
    assert "-Wordy-" in saved.name
    assert ElementTree.parse(saved).findall("{*}text")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on the PATH")
@pytest.mark.parametrize("button", ["alone", "all"])
def test_a_label_prints_alone_or_with_the_others(firefox, find, button):
    firefox.execute_script("window.print = () => {}", sandbox=None)
    find(f"[data-print={button}]").click()
    # The driver has no method for this command of WebDriver's.
    pdf = base64.b64decode(firefox._send_message("WebDriver:Print", {}, key="value"))
    text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
    assert "Wordy: more often" in text
    assert ("Terse: more often" in text) == ("Confusion matrix" in text) == (button == "all")
