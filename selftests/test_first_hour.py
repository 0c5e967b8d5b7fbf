# SPDX-License-Identifier: MIT
"""An owner's first hour: the overlay on a vendor-style tree, and taking the cores from rocket."""

import ktap
import pytest
from reports import field, lab_steps

VENDOR = ("--kernel", "debian-6.1", "--dt", "vendor")
HEAT = "/sys/module/salvo_lab/parameters/celsius"
ROCKET = "/sys/bus/platform/drivers/rocket"


@pytest.fixture(scope="module")
def vendor_overlay(lab, tmp_path_factory):
    """Made by an ordinary user from the running tree, as doctor advises."""
    folder = tmp_path_factory.mktemp("overlay")
    lines = {
        "doctor": "as-nobody salvo doctor",
        "overlay": "mkdir /boot && touch /boot/armbianEnv.txt && "
        f"as-nobody salvo overlay --chip rk3588 -o /tmp/npu.dtbo && cp /tmp/npu.dtbo {folder}",
    }
    steps = lab_steps(lab, lines, *VENDOR, "--driver", "none", "--share", folder)
    assert "vendor's style" in field(steps["doctor"].text, "problem")
    assert field(steps["doctor"].text, "mend").startswith("salvo overlay -o")
    assert "user_overlays=" in steps["overlay"].text and "Debian" not in steps["overlay"].text
    return folder / "npu.dtbo"


@pytest.fixture(scope="module")
def vendor_boot(lab, vendor_overlay):
    top_rate = "cat /sys/class/devfreq/*.npu*/max_freq"
    until = f"for i in $(seq 300); do [ $({top_rate}) {{}} ] && exit; sleep 0.1; done; exit 1"
    lines = {
        "doctor": "salvo doctor",
        "again": "salvo overlay -o /tmp/npu.dtbo",
        "jobs": "modprobe vgem; job_test; power_test",
        "hot": f"echo 90 >{HEAT}; " + until.format("-lt 1000000000"),
        "cool": f"echo 40 >{HEAT}; " + until.format("= 1000000000"),
    }
    return lab_steps(lab, lines, *VENDOR, "--overlay", vendor_overlay)


def test_the_vendors_tree_boots_through_its_overlay(vendor_boot):
    assert field(vendor_boot["doctor"].text, "clock").endswith("up to 1000 under load")
    assert field(vendor_boot["doctor"].text, "result") == "the NPU is ready"
    assert "needs no change" in field(vendor_boot["again"].text, "result")


def test_jobs_and_power_work_with_domains_that_leave_the_clocks_alone(vendor_boot):
    outcomes = ktap.results(vendor_boot["jobs"].text)
    assert outcomes.pop("power.the_clock_stays_put_without_an_opp_table") == "skip"
    assert set(outcomes.values()) == {"ok"}, vendor_boot["jobs"].text


def test_the_overlays_trip_lowers_the_clock(vendor_boot):
    assert (vendor_boot["hot"].status, vendor_boot["cool"].status) == (0, 0)


@pytest.fixture(scope="module")
def takeover(lab):
    """rocket has bound its cores in an order that their names do not show."""
    shuffle = f"""
        cd {ROCKET}
        for core in d c b; do echo fda${{core}}0000.npu >unbind; done
        for core in c d b; do echo fda${{core}}0000.npu >bind; done
    """
    watch = """
        uevent sh -c 'echo $ACTION $DEVPATH' >/tmp/events &
        until grep -q change /tmp/events; do
            echo change >/sys/class/mem/null/uevent
            sleep 0.1
        done
        salvo-takeover on
        until [ "$(grep -c '^bind .*npu$' /tmp/events)" -ge 3 ]; do sleep 0.1; done
        kill $!
        grep ^unbind /tmp/events
    """
    lines = {
        # Without its directory, the module looks like a driver that is built in.
        "built in": "mount -t tmpfs none /sys/module/rocket" + shuffle,
        "busy": "salvo-takeover on 3</dev/accel/$(ls /dev/accel)",
        "on": watch,
        "off": "sleep 1; salvo-takeover off; ls " + ROCKET,
    }
    return lab_steps(lab, lines, "--driver", "rocket", "--timeout", 600)


def test_rockets_cores_are_unbound_in_the_reverse_of_their_binding(takeover):
    unbound = [line for line in takeover["on"].text.splitlines() if line.startswith("unbind")]
    cores = [line.rpartition("/")[2] for line in unbound if line.endswith(".npu")]
    assert cores == ["fdab0000.npu", "fdad0000.npu", "fdac0000.npu"]
    assert "must be repeated after each boot" in takeover["on"].text
    assert takeover["off"].text.count(".npu") == 3


def test_a_rocket_that_is_built_in_keeps_its_cores_while_it_is_open(takeover):
    assert takeover["busy"].status == 1 and "a program is using rocket" in takeover["busy"].text
