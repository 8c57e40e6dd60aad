"""The peers' steps a second on DoorKey-8x8, as JSON. `speed.py` runs this in the peers' virtual environment."""

import json
import sys

from peers import jax_ppo, stepping
from timing import rate

rates = {
    "stepping": {name: rate(make()) for name, make in stepping.PEERS.items()},
    "training": {"JAX PPO on XLand-MiniGrid": rate(jax_ppo.training(json.loads(sys.argv[1])))},
}
print(json.dumps(rates))
