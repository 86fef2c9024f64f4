from pathlib import Path
from typing import Any

from cellmotion.batch.demo import demo
from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, wired


@wired(None)
def command(out: OutFolder = Path("demo-results"), **options: Any) -> Summary:
    return demo(out, **options).summary
