"""Model files from a folder, the local Hugging Face cache or the hub, in that order."""

import sys
from pathlib import Path

import httpx2 as httpx
