"""The check that `make wheels` runs on uv.lock."""

from scripts import wheels


def lock(*files):
    listed = ", ".join(f'{{ url = "https://example.org/fast-1.0-{file}.whl" }}' for file in files)
    return f'requires-python = ">=3.11, <3.13"\n[[package]]\nname = "fast"\nversion = "1.0"\nwheels = [{listed}]'


LINUX = ("cp39-abi3-manylinux_2_28_x86_64", "cp39-abi3-manylinux2014_aarch64")


def test_a_wheel_for_a_later_macos_or_an_earlier_python_does_not_count():
    text = lock(*LINUX, "cp39-abi3-macosx_14_0_arm64", "cp311-cp311-macosx_10_9_universal2")
    assert list(wheels.missing(text, "fast==1.0\n    # via codecouncil\n")) == [
        "fast==1.0 has no wheel for Python 3.12 and macOS 13 on arm64.",
        "fast==1.0 has no wheel for Python 3.12 and macOS 13 on x86_64.",
        "fast==1.0 has no wheel for Python 3.12 and macOS 14 on x86_64.",
    ]


def test_a_package_needs_wheels_only_where_it_is_installed():
    assert list(wheels.missing(lock(*LINUX), "fast==1.0 ; sys_platform == 'linux'")) == []
    assert list(wheels.missing(lock("py3-none-any"), "fast==1.0")) == []


def test_a_failed_export_does_not_pass():
    assert list(wheels.missing(lock(), "")) != []
