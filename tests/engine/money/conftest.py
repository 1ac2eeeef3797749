import json
from datetime import UTC, datetime

import pytest

TODAY = datetime.now(UTC).date().isoformat()


@pytest.fixture
def prices(write):
    def prices(*models, **changes):
        entry = {
            "input_usd_per_million": 10,
            "output_usd_per_million": 30,
            "source": "our contract",
            "as_of": TODAY,
        }
        return write(
            "prices.json",
            json.dumps({"_note": "ours", **dict.fromkeys(models or ["m"], entry | changes)}),
        )

    return prices
