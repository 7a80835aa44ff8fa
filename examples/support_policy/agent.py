"""A simulation of a support agent, not a model: it follows a policy, and sometimes slips.

Usage: agent.py POLICY CASE. It prints one trial's score and notes.
"""

import csv
import json
import random
import re
import sys
from pathlib import Path

ACTIONS = ("escalate", "refund", "refuse", "replace")
RULE = re.compile(rf"^- ((?:If (.+)|Otherwise), ({'|'.join(ACTIONS)})\.)", re.MULTILINE)
SLIP_RATE = 0.1


def decide(policy: str, facts: list[str]) -> tuple[str, str]:
    """An action, and how it came about."""
    if random.random() >= SLIP_RATE:
        for rule, condition, action in RULE.findall(policy):
            if not condition or condition in facts:
                return action, f'Followed the rule "{rule}"'
    return random.choice(ACTIONS), "Lost its place in the policy, and guessed."


def main(policy_file: str, name: str) -> None:
    with Path(__file__).with_name("cases.csv").open(newline="") as rows:
        case = next(row for row in csv.DictReader(rows) if row["case"] == name)
    action, how = decide(Path(policy_file).read_text(), case["facts"].split("; "))
    if action == case["right"]:
        print(json.dumps({"score": 1}))
    else:
        print(json.dumps({"score": 0, "notes": f"{how} A supervisor would {case['right']}."}))


if __name__ == "__main__":
    main(*sys.argv[1:])
