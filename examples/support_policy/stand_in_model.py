"""A stand-in for a model. It knows no policy: it mends a rule that the prompt's notes blame."""

import re
import sys

BLAME = re.compile(r'Followed the rule "([^"]+, )(\w+)\." A supervisor would (\w+)\.')


def main() -> None:
    prompt = sys.stdin.read()
    blamed = BLAME.findall(prompt)
    if not blamed:
        print("The notes blame no rule.")
        return
    condition, wrong, right = max(blamed, key=blamed.count)
    print(f"Summary: {condition}{right} rather than {wrong}")
    print(f"<<<<<<< SEARCH\n- {condition}{wrong}.\n=======\n- {condition}{right}.\n>>>>>>> REPLACE")


if __name__ == "__main__":
    main()
