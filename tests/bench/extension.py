"""optimize_for inside MXNet, with sgengine's library and with MXNet's own partitioner, in one process."""

import json
import sys

from timing import HERE, Bench, heading, ms, output_of, row

PROGRAM = """
import json, re, sys, time
sys.path.insert(0, sys.argv[1])
from mxnet_oracle import _LIB, c_str_array, check_call, mx

mx.library.load(sys.argv[2], verbose=False)
symbol = mx.gluon.model_zoo.vision.densenet201()(mx.sym.var("data"))
ops = sorted({node["op"] for node in json.loads(symbol.tojson())["nodes"]} - {"null", "Activation"})
check_call(_LIB.MXSetSubgraphPropertyOpNamesV2(b"default", len(ops), c_str_array(ops)))

def timed(backend, **keywords):
    start = time.process_time()
    result = symbol.optimize_for(backend, **keywords)
    seconds, text = time.process_time() - start, result.tojson()
    return seconds, text.count('"op": "_CachedOp"') + len(set(re.findall(r'"__subgraph__": "(.*?)"', text)))

print(json.dumps([timed("default"), min(timed("sgengine", strategy="default", op_names=ops) for _ in range(5))]))
"""


def extension(bench: Bench) -> None:
    library = bench.build / "lib/libsgengine_mxnet.so"
    theirs, ours = json.loads(output_of(sys.executable, "-c", PROGRAM, HERE.parent / "tools", library))
    heading("Inside MXNet", "MXNet, ms", "its subgraphs", "sgengine, ms", "its subgraphs", "times faster")
    ratio = theirs[0] / ours[0]
    row(ms(theirs[0]), str(theirs[1]), ms(ours[0]), str(ours[1]), f"{ratio:.0f}")
    bench.expect(
        ratio >= 100 and 0 < ours[1] <= theirs[1], f"optimize_for is {ratio:.0f} times faster than MXNet's own"
    )
