"""What must hold of a shape's advice."""

from shapes.model import MIB, Check

NO_KILLS: Check = ("no more kills than without it", lambda r: r.advised.kills <= r.unchanged.kills)
NEVER_KILLED: Check = ("no kill in the next 14 days", lambda r: r.advised.kills == 0)
NOT_STARVED: Check = ("it can still do its work", lambda r: r.advised.starved_share == 0)
WITHIN_REQUEST: Check = ("above its request for under 5% of the time", lambda r: r.advised.above_request_share < 0.05)
HAS_CPU: Check = (
    "as much CPU as without it",
    lambda r: r.advised.out_of_cpu_share <= r.unchanged.out_of_cpu_share + 0.01,
)
NO_RISK: Check = ("no risk is named", lambda r: r.advice["risk"] is None)
KEEPS_HEAP: Check = ("the limit, and so the heap, stays", lambda r: r.limit == r.amount("limitBytes"))
NO_FALSE_ALARM: Check = (
    "the back-test is over the limit only if kills follow",
    lambda r: r.advised.kills > 0 or r.advice["backtest"]["advised"]["timesOverLimit"] == 0,
)
NOT_SURE: Check = ("confidence isn't high", lambda r: r.advice["confidence"] != "high")
TRUE_TOTAL: Check = (
    "the advised reservation is within 15% of what follows",
    lambda r: (
        abs(r.advice["advisedReservedBytes"] / MIB - r.advised.mean_reserved) <= max(0.15 * r.advised.mean_reserved, 16)
    ),
)


def limit_at_most(most: float) -> Check:
    return f"limit at most {most}", lambda r: r.limit <= most


def request_at_most(most: float) -> Check:
    return f"request at most {most}", lambda r: r.request <= most


def mentions(*words: str) -> Check:
    return f"a reason has one of {words}", lambda r: r.says(*words)


def keeps_quiet_about(*words: str) -> Check:
    return f"no reason has one of {words}", lambda r: not r.says(*words)
