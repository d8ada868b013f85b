"""Power failures, mounts and volumes that ignore case, on disk images of the tests' own. Mounting them needs root."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from batch.zoos import contents, leftovers, names, weight_of, write, write_model

LARGE = 2_000_000  # Weights enough for the writer to reserve room ahead.


def system(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


class Mounts:
    def __init__(self):
        self.folders, self.devices = [], []

    @staticmethod
    def prepare(*command):
        try:
            return system(*command)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"this machine does not allow it: {error}")

    def mount(self, source, folder, *options, program="mount"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.prepare(program, *options, source, folder)
        self.folders.append(Path(folder).absolute())

    def unmount_last(self):
        system("umount", self.folders.pop())

    def image(self, kind):
        with open("disk.img", "wb") as file:
            file.truncate(128 << 20)
        self.prepare(f"mkfs.{kind}", "disk.img")
        return "disk.img"


@pytest.fixture
def mounts():
    made = Mounts()
    yield made
    while made.folders:
        made.unmount_last()
    for device in made.devices:
        system("losetup", "--detach", device)


@pytest.fixture(params=["data=ordered", "data=writeback,nodelalloc"])
def cut_power(request, mounts):
    """Mounts ext4 at `disk`, and gives a function that takes from it all that has not reached its image."""
    mounts.mount(mounts.image("ext4"), "disk", "-o", f"loop,{request.param}")

    def cut():
        # Any program's sync makes ext4 store all renames and sizes so far, but not the data of other files.
        for path in (write("disk/unrelated", "text"), *Path("disk").glob("*/.onnxmill/state")):
            with path.open() as file:
                os.fsync(file.fileno())
        system("cp", "--sparse=always", "disk.img", "after.img")
        mounts.unmount_last()
        mounts.mount("after.img", "disk", "-o", f"loop,{request.param}")

    return cut


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
@pytest.mark.parametrize("side_file", [None, "a.bin"])
def test_a_power_failure_costs_no_earlier_output(run, cut_power, side_file, flags):
    write_model("zoo/a.onnx", value=1, size=LARGE, side_file=side_file)
    run("zoo", "-o", "disk/out", *flags)
    system("sync", "--file-system", "disk")
    write_model("zoo/a.onnx", value=2, size=LARGE, side_file=side_file)
    run("zoo", "-o", "disk/out", *flags)
    cut_power()
    assert weight_of("disk/out/a.onnx") == (2, LARGE)


def test_what_a_power_failure_ruined_is_not_up_to_date(run, cut_power):
    write_model("zoo/a.onnx", size=LARGE, side_file="a.bin")
    write_model("zoo/b.onnx", size=LARGE)
    write("zoo/config.json", "{}")
    run("zoo", "-o", "disk/out", "--copy-extra")
    whole = contents("disk/out")
    cut_power()
    assert contents("disk/out") != whole
    assert set(run("zoo", "-o", "disk/out", "--copy-extra").statuses.values()) == {"ok"}
    assert contents("disk/out") == whole


def test_an_output_that_did_reach_the_disk_stays_and_is_doubted_only_once(run, mounts):
    write_model("zoo/a.onnx", side_file="a.bin")
    run("zoo", "-o", "out")
    before = os.stat("out/a.onnx").st_ctime_ns
    for folder, is_doubted in {"elsewhere": True, "third": False}.items():
        mounts.mount("out", folder, "--bind")
        result = run("zoo", "-o", folder, "-v")
        assert result.statuses == {f"{folder}/a.onnx": "up_to_date"}
        assert ("may not have reached the disk" in result.stderr) == is_doubted
    assert os.stat("out/a.onnx").st_ctime_ns == before and not leftovers("out")


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
def test_a_subfolder_that_is_a_bind_mount(run, start, mounts, flags):
    Path("store").mkdir()
    mounts.mount("store", "out/sub", "--bind")
    write_model("zoo/sub/deep/a.onnx", side_file="a.bin")
    run("zoo", "-o", "out", *flags)
    assert weight_of("store/deep/a.onnx") == (1, 512) and not leftovers(".")

    killed = start("zoo", "-o", "out", "--force", *flags, hold="rename")
    killed.held()
    killed.release()
    killed.held()
    killed.kill()
    write("zoo/sub/deep/a.onnx", "broken, so that only recovery can bring the output back")
    run("zoo", "-o", "out", *flags, status=1)
    assert weight_of("store/deep/a.onnx") == (1, 512) and not leftovers(".")


@pytest.fixture
def exfat(mounts):
    """Mounts a volume that ignores case at `stick`."""
    mounts.devices.append(mounts.prepare("losetup", "--find", "--show", mounts.image("exfat")))
    mounts.mount(mounts.devices[-1], "stick", program="mount.exfat-fuse")


@pytest.mark.usefixtures("exfat")
@pytest.mark.parametrize(
    "arguments",
    [
        ["stick/zoo/modèle.onnx", "-o", "stick/zoo/Modèle.onnx"],
        ["stick/zoo/modèle.onnx", "-o", "stick/zoo/modÈle.onnx"],
        ["stick/zoo", "-o", "stick/ZOO"],
        ["stick/zoo/modèle.onnx", "-o", "stick/zoo/B.onnx"],
        ["stick/zoo", "-o", "out", "--html", "stick/Zoo/B.ONNX.data"],
    ],
)
def test_no_input_is_replaced_under_another_case(run, arguments):
    write_model("stick/zoo/modèle.onnx", side_file="b.onnx.data")
    before = contents("stick")
    assert "would replace" in run(*arguments, status=2).stderr
    assert contents("stick") == before


@pytest.mark.usefixtures("exfat")
@pytest.mark.parametrize("pair", [["Model.onnx", "model.onnx"], ["EN/a.onnx", "en/a.onnx"]])
def test_outputs_that_differ_in_case_collide_only_where_case_is_ignored(run, pair):
    for name in pair:
        write_model(f"zoo/{name}")
    assert "would both be written" in run("zoo", "-o", "stick/out", status=2).stderr
    assert os.listdir("stick") == []
    for _ in range(2):
        run("zoo", "-o", "out")
        assert names("out") == pair
    shutil.move(f"zoo/{pair[0]}", "zoo/other.onnx")
    run("zoo", "-o", "stick/out")
    assert names("stick/out") == [pair[1], "other.onnx"]
