#!/usr/bin/env bash
# Everything that needs a real GPU, from an uninstalled checkout. Usage: gpu.sh [STAGE...], by default all in order.
# Each stage is stopped, and fails, after five minutes.
set -uo pipefail
cd "$(dirname "$0")/.."

limited() { timeout --kill-after=10 285 "$@"; }
hardware() { limited python3 -m pytest -p no:cacheprovider -k hardware "$@"; }
periodic=tests/miners/test_periodic.py

stage_periodic() { hardware "$periodic"; }
stage_tests() { hardware tests --ignore "$periodic" --ignore tests/readers; }
stage_sanitizer() {
    command -v compute-sanitizer >/dev/null || { echo "compute-sanitizer isn't installed"; return; }
    # CuPy's pool would hide an overrun inside a larger block.
    limited compute-sanitizer --error-exitcode 1 python3 -c \
        "import sys, cupy, pytest; cupy.cuda.set_allocator(None); sys.exit(pytest.main())" \
        tests/miners -p no:cacheprovider -k "hardware and (worked or tiles or distances or long)"
}
stage_city() { limited python3 -m bench.gpu city; }
stage_others() { limited python3 -m bench.gpu jittered short long seasons; }

python3 -c "from gpumine.runtime.probe import find_device; print(find_device().name)" || exit
status=0
for stage in ${@:-periodic tests sanitizer city others}; do
    echo "== $stage"
    "stage_$stage" || { echo "== $stage failed"; status=1; }
done
exit $status
