"""What ends a hold, and which generations are pruned, with no host."""

import json
from dataclasses import replace

import pytest

from tests.stock import observe
from tfgpu.findings import Refusal
from tfgpu.history_records import History, Kept
from tfgpu.observation import Generation
from tfgpu.planner import as_built, hold, upkeep
from tfgpu.settings import Settings

WHEEL = {"src": "a/tensorflow-2.20.0-py3-none-any.whl", "sha256": "1" * 64}
WANTED = {"tensorflow": "2.20", "artifacts": {"tensorflow": WHEEL}}
BUILT = {"method": "wheel", "tensorflow": "2.19.1", "python": "3.11", "packages": []}
HOLD = hold.Hold("2026-01-01T00:00:00Z", hold.wanted(Settings.read(WANTED)), BUILT, 1, 2, "2.20.0")


def host(number, *kept, record=None, lock=None, **generation):
    seen = observe()
    path, lock = f"/opt/tfgpu/generations/tf/{number}", lock or {"tensorflow": "2.19.1"}
    current = Generation(path, **{"format": 1, "python": "3.11", "lock": lock, **generation})
    history = History(kept, record)
    return replace(seen, environment=replace(seen.environment, link="ours", generation=current, history=history))


@pytest.mark.parametrize(
    "change, holds",
    [
        *(({key: value}, False) for key, value in (("tensorflow", "2.21"), ("python", "3.12"), ("packages", "six"))),
        *(({key: value}, False) for key, value in (("method", "conda"), ("cuda", "12.5"), ("cudnn", "9"))),
        ({"artifacts": {"tensorflow": {**WHEEL, "sha256": "2" * 64}}}, False),
        ({"artifacts": {"tensorflow": {**WHEEL, "src": "b/tensorflow-2.20.0-py3-none-any.whl"}}}, True),
        ({"driver": "580", "activate": True, "verify": "off", "kernels": "jupyter", "gcc": "12", "canary": True}, True),
    ],
)
def test_only_another_version_ends_a_hold(change, holds):
    assert HOLD.is_for(Settings.read({**WANTED, **change})) == holds


def test_the_labs_lock_ends_a_hold_when_it_moves():
    settings = replace(Settings.read(WANTED), pins=("numpy", "2.1"))
    locked = replace(HOLD, wanted=hold.wanted(settings))
    assert locked.is_for(settings) and not locked.is_for(replace(settings, pins=("numpy", "2.2")))
    assert hold.applied(host(1), settings, locked).pins is None


def test_a_hold_stands_for_what_it_describes_and_not_after_a_switch_that_was_cut_short():
    assert HOLD.stands(host(1)) and HOLD.stands(host(3))
    assert not HOLD.stands(host(2)) and not HOLD.stands(host(3, lock={"tensorflow": "2.21.0"}))


def test_a_record_that_is_not_whole_is_no_hold():
    record = json.loads(HOLD.record())
    assert hold.read(host(1, record=record)) == HOLD
    for damage in ({"settings": {}}, {"settings": []}, {"settings": {"method": 7}}, {"wanted": None}, {"format": None}):
        assert hold.read(host(1, record={**record, **damage})) is None
    with pytest.raises(Refusal, match="Update tfgpu"):
        hold.read(host(1, record={**record, "format": 2}))


def test_directml_is_told_from_its_lock():
    seen = host(1, lock={"tensorflow-cpu": "2.10.0", "tensorflow-directml-plugin": "0.4.0"})
    values = as_built.of_generation(seen, seen.environment.generation)
    assert (values["method"], values["tensorflow"]) == ("directml", "2.10.0")


def test_what_is_pruned():
    kept = [Kept(1, 1), Kept(2, 1, user="a job"), Kept(3, 2), Kept(4, 1, awaited=("ws2",)), Kept(5, 1)]
    kept += [Kept(6, 1, undone=True), Kept(7, 1, previous=5), Kept(8, 1, undone=True)]
    seen, free = host(7, *kept, record={}), Settings()
    assert upkeep.plan(seen, free) == upkeep.Upkeep(True, None, (1, 6, 8), False)
    assert upkeep.plan(seen, hold.applied(seen, free, HOLD)) == upkeep.Upkeep(False, None, (1,), False)
    assert upkeep.plan(host(7, *kept, format=None), free).prune == ()
    # Without its lineage, the last one that was in use is taken for the previous one.
    assert upkeep.plan(host(7, *kept[:6], Kept(7)), free).prune == (1, 6)
