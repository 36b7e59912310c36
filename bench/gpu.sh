#!/usr/bin/env bash
# Everything that needs a real GPU, from an uninstalled checkout: tests, compute-sanitizer, benchmark.
set -uo pipefail
cd "$(dirname "$0")/.."
status=0
python3 -c "import sys; from gpumine.engine.cuda import probe; d = probe.find_device(); sys.exit(d if isinstance(d, str) else 0)" || exit
tests=(tests/test_{periodic,stream,cycles,periods,seasonal,transitional}.py -p no:cacheprovider)
python3 -m pytest "${tests[@]}" -k "hardware" || status=1
if command -v compute-sanitizer >/dev/null; then
    # CuPy's pool would hide an overrun inside a larger block.
    unpooled="import sys, cupy, pytest; cupy.cuda.set_allocator(None); sys.exit(pytest.main())"
    compute-sanitizer --error-exitcode 1 python3 -c "$unpooled" "${tests[@]}" -k "hardware and (worked or tiles or distances or long)" || status=1
fi
python3 -m bench.gpu || status=1
exit $status
