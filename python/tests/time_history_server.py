"""Times the History Server's own reading of a folder, to set beside `cargo bench --bench fleet -- FOLDER`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from history_server import get, history_server

folder = Path(sys.argv[1]).resolve()
start = time.monotonic()
with history_server(folder, len(list(folder.iterdir()))) as url:
    print(f"Started, and listed every log: {time.monotonic() - start:.1f} s", flush=True)
    # The list reads only each log's ends. Asking for its stages replays the whole.
    stages = [f"{url}/api/v1/applications/{it['id']}/stages" for it in get(f"{url}/api/v1/applications")]
    with ThreadPoolExecutor(2) as pool:
        count = sum(pool.map(lambda address: len(get(address)), stages))
    print(f"Also replayed them, two at a time, for {count} stages: {time.monotonic() - start:.1f} s")
