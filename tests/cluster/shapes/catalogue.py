"""The shapes."""

import math

from shapes.checks import (
    HAS_CPU,
    KEEPS_HEAP,
    NEVER_KILLED,
    NO_FALSE_ALARM,
    NO_KILLS,
    NO_RISK,
    NOT_STARVED,
    NOT_SURE,
    TRUE_TOTAL,
    WITHIN_REQUEST,
    keeps_quiet_about,
    limit_at_most,
    mentions,
    request_at_most,
)
from shapes.model import DAY, Container, Hpa, Shape, Use
from shapes.programs import (
    always,
    during,
    env,
    flat,
    jvm,
    leak_with_traffic,
    owned_by,
    page_cache,
    shared,
    traffic,
    weekdays,
)

JAVA = {"command": ["java", "-jar", "/app.jar"], "envFrom": [{"configMapRef": {"name": "java-options"}}]}
GO = {
    "env": [
        {"name": "GOMEMLIMIT", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}}},
        {"name": "GOGC", "value": "off"},
    ]
}
HELM = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "shop"}}
ARGO = {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shapes/argo-managed"}}
GAPS = ((4.45, 4.55), (10.3, 10.315))

SHAPES = [
    Shape(
        "steady",
        [Container(2048, 2048, lambda now: Use(400 + 100 * traffic(now.day)))],
        [NO_KILLS, WITHIN_REQUEST, TRUE_TOTAL, request_at_most(600)],
        replicas=always(2),
        deploys_on=weekdays,
    ),
    Shape(
        "release-doubled",
        [Container(512, 2048, lambda now: Use(800 if now.day > 11.42 else 400))],
        [NO_KILLS, WITHIN_REQUEST],
        deploys_on=lambda day: day == 11,
    ),
    Shape(
        "release-doubled-today",
        [Container(1024, 2048, lambda now: Use(800 if now.day > 13.9 else 400))],
        [NO_KILLS, WITHIN_REQUEST],
    ),
    Shape(
        "release-halved",
        [Container(1024, 2048, lambda now: Use(800 if now.day >= 11 else 1600))],
        [request_at_most(1024), NO_RISK],
        before=(11, 2048, 2048),
    ),
    Shape(
        "weekly-batch",
        [
            Container(
                2048,
                3072,
                lambda now: Use(
                    2000 if during(now.day, 9.1, 3) else 2400 if now.day > 14 and during(now.day % 7, 2.1, 3) else 300
                ),
            )
        ],
        [NO_KILLS, ("never at over twice its request", lambda r: r.advised.worst_over_request < 2)],
    ),
    Shape(
        "monthly-job",
        [Container(1024, 4096, lambda now: Use(3000 if during(now.day, 22, 2) else 400))],
        [NO_KILLS, request_at_most(600)],
    ),
    Shape(
        "growth-with-deploys",
        [Container(2048, 4096, lambda now: Use(1000 * 1.02**now.day))],
        [NO_KILLS, WITHIN_REQUEST],
        deploys_on=weekdays,
        grows=True,
    ),
    Shape(
        "growth-long-lived",
        [Container(1024, 1536, lambda now: Use(1100 * 1.02**now.day))],
        [NEVER_KILLED, WITHIN_REQUEST],
        kind="StatefulSet",
        grows=True,
    ),
    Shape(
        "leak-steady",
        [Container(1024, 4096, lambda now: Use(300 + 25 * now.hours_old))],
        [NO_KILLS, mentions("leak")],
        deploys_on=lambda day: not 18 <= day < 22,
    ),
    Shape(
        "leak-with-traffic",
        [Container(1024, 4096, leak_with_traffic)],
        [NO_KILLS, mentions("leak")],
        deploys_on=lambda day: not 18 <= day < 22,
    ),
    Shape(
        "leak-fixed",
        [Container(4096, 4096, lambda now: Use(300 + (20 * now.hours_old if now.day < 8.42 else 0)))],
        [NO_RISK],
        deploys_on=lambda day: day <= 8,
    ),
    Shape(
        "jvm-default",
        [Container(4096, 4096, jvm(0.25, 500), manifest=JAVA)],
        [NO_KILLS, NOT_STARVED, request_at_most(1600)],
    ),
    Shape(
        "jvm-half-in-configmap",
        [Container(4096, 4096, jvm(0.5, 1000), manifest=JAVA)],
        [NO_KILLS, NOT_STARVED, KEEPS_HEAP],
    ),
    Shape(
        "jvm-half-in-env",
        [Container(4096, 4096, jvm(0.5, 1000), manifest=env("JAVA_TOOL_OPTIONS", "-XX:MaxRAMPercentage=50"))],
        [NO_KILLS, NOT_STARVED],
    ),
    Shape(
        "go-memlimit",
        [Container(1024, 1024, lambda now: Use(now.limit * 0.965), manifest=GO)],
        [limit_at_most(1024), NO_RISK],
    ),
    Shape(
        "redis",
        [Container(2048, 2048, lambda now: Use(1000, spike=600 * during(now.day % 1, 0.125, 0.04)))],
        [NO_KILLS],
        kind="StatefulSet",
    ),
    Shape(
        "postgres", [Container(16384, 16384, page_cache(600, 10000, 0.55))], [NO_KILLS, NOT_STARVED], kind="StatefulSet"
    ),
    Shape(
        "postgres-mglru",
        [Container(16384, 16384, page_cache(600, 10000, 0.15))],
        [NO_KILLS, NOT_STARVED],
        kind="StatefulSet",
    ),
    Shape(
        "kafka",
        [Container(16384, 16384, page_cache(4800, 6000, 0.03), manifest=env("KAFKA_HEAP_OPTS", "-Xms4g -Xmx4g"))],
        [NO_KILLS, NOT_STARVED],
        kind="StatefulSet",
    ),
    Shape(
        "elasticsearch-mglru",
        [Container(16384, 16384, page_cache(8800, 5000, 0.05), manifest=env("ES_JAVA_OPTS", "-Xms8g -Xmx8g"))],
        [NO_KILLS, NOT_STARVED],
        kind="StatefulSet",
    ),
    Shape(
        "uneven-statefulset",
        [Container(1024, 4096, lambda now: Use(600 if now.ordinal else 3000))],
        [NO_KILLS, mentions("uneven-statefulset-0", "other pods")],
        kind="StatefulSet",
        replicas=always(5),
    ),
    Shape(
        "uneven-daemonset",
        [Container(256, 2048, lambda now: Use(120 if now.ordinal else 1500))],
        [("it still fits the small nodes", lambda r: r.request < 1400)],
        kind="DaemonSet",
        replicas=always(6),
    ),
    Shape(
        "init-migration",
        [Container(1024, 1024, lambda now: Use(60, spike=700), "migrate", "init"), Container(512, 1024, flat(450))],
        [NO_KILLS],
        deploys_on=lambda day: True,
    ),
    Shape(
        "native-sidecar",
        [Container(512, 1024, flat(60), "proxy", "sidecar"), Container(512, 1024, flat(450))],
        [NO_KILLS, TRUE_TOTAL, request_at_most(600)],
        deploys_on=weekdays,
    ),
    Shape(
        "cron-short",
        [Container(1024, 1024, lambda now: Use(30 + 770 * min(now.hours_old * 3600 / 20, 1) ** 3))],
        [NO_KILLS, TRUE_TOTAL, NOT_SURE],
        kind="CronJob",
        runs=(6 * 3600, 20),
    ),
    Shape(
        "cron-nightly", [Container(16384, 16384, flat(2000))], [NO_KILLS, TRUE_TOTAL], kind="CronJob", runs=(DAY, 1200)
    ),
    Shape(
        "mostly-at-zero",
        [Container(2048, 4096, lambda now: Use(1800 if now.day > 14 else 150))],
        [NO_KILLS, NOT_SURE],
        replicas=lambda day: int(during(day, 1.4, 1) or during(day, 11.4, 1) or during(day, 20, 8)),
    ),
    Shape(
        "unset",
        [Container(None, None, lambda now: Use(300 * (1.25 if during(now.day, 19.5, 1) else 1)))],
        [NO_KILLS, WITHIN_REQUEST],
    ),
    Shape(
        "heavy-start",
        [Container(4096, 8192, lambda now: Use(6000 if now.hours_old < 0.1 else 3000))],
        [NO_KILLS],
        kind="StatefulSet",
    ),
    Shape(
        "operator-owned",
        [Container(4096, 4096, flat(1000))],
        [mentions("Prometheus", "operator")],
        kind="StatefulSet",
        metadata=owned_by("monitoring.coreos.com/v1", "Prometheus"),
    ),
    Shape("helm-managed", [Container(2048, 2048, flat(500))], [mentions("Helm")], metadata=HELM),
    Shape("argo-managed", [Container(2048, 2048, flat(500))], [mentions("Argo")], metadata=ARGO),
    Shape(
        "limit-lowered",
        [Container(3584, 4096, jvm(0.75, 1000), manifest=env("JAVA_TOOL_OPTIONS", "-XX:MaxRAMPercentage=75"))],
        [limit_at_most(4096), NO_RISK],
        before=(5, 8192, 8192),
    ),
    Shape(
        "old-kills-limit-raised",
        [Container(1024, 2048, lambda now: Use(450 + 300 * during(now.day % 1, 0.6, 0.2)))],
        [NO_KILLS, NO_RISK],
        before=(4, 512, 512),
    ),
    Shape(
        "old-kills-bug-fixed",
        [Container(512, 1024, lambda now: Use(2000 if during(now.day, 3.5, 0.5) else 400))],
        [limit_at_most(1024), NO_RISK],
        deploys_on=lambda day: day in (3, 4),
    ),
    Shape(
        "hpa-cpu",
        [Container(1024, 2048, shared(300, lambda day: 900 * traffic(day)))],
        [NO_KILLS, HAS_CPU, TRUE_TOTAL, request_at_most(640)],
        hpa=Hpa(2, 10, {"cpu": 70}),
        cores=lambda day: 4.5 * traffic(day),
        deploys_on=weekdays,
        gaps=GAPS,
    ),
    Shape(
        "hpa-memory-daily",
        [Container(1024, 2048, shared(200, lambda day: 3600 * traffic(day)))],
        [NO_KILLS, HAS_CPU, WITHIN_REQUEST, TRUE_TOTAL, NO_FALSE_ALARM],
        hpa=Hpa(2, 10, {"memory": 70}),
        cores=lambda day: 5 * traffic(day),
        deploys_on=weekdays,
        gaps=GAPS,
    ),
    Shape(
        "hpa-memory-surge",
        [Container(1024, 2048, shared(200, lambda day: 3600 * traffic(day) * (1.3 if during(day, 19.5, 1) else 1)))],
        [NO_KILLS],
        hpa=Hpa(2, 10, {"memory": 70}),
        cores=lambda day: 5 * traffic(day),
    ),
    Shape(
        "hpa-memory-warms",
        [Container(1024, 2048, lambda now: Use(900 - 600 * math.exp(-now.hours_old / 6)))],
        [NO_KILLS, HAS_CPU],
        hpa=Hpa(2, 6, {"cpu": 70, "memory": 70}),
        cores=lambda day: 2.5 * traffic(day),
        deploys_on=weekdays,
        gaps=GAPS,
    ),
    Shape(
        "hpa-memory-steady",
        [Container(1024, 2048, shared(200, lambda day: 2800 + 150 * traffic(day)))],
        [NO_KILLS, HAS_CPU, WITHIN_REQUEST, TRUE_TOTAL],
        hpa=Hpa(2, 10, {"memory": 70}),
        replicas=always(6),
        cores=lambda day: 5,
    ),
    Shape(
        "hpa-memory-fixed",
        [Container(1024, 2048, flat(850))],
        [NO_KILLS, HAS_CPU, TRUE_TOTAL],
        hpa=Hpa(2, 6, {"memory": 70}),
        replicas=always(6),
        cores=lambda day: 7 * traffic(day),
    ),
    Shape(
        "hpa-both-fixed",
        [Container(1024, 2048, flat(850))],
        [NO_KILLS, HAS_CPU, TRUE_TOTAL, ("it follows the CPU again", lambda r: r.advised.mean_replicas < 4.5)],
        hpa=Hpa(2, 6, {"cpu": 70, "memory": 70}),
        replicas=always(6),
        cores=lambda day: 3.5 * traffic(day),
    ),
    Shape(
        "hpa-keda",
        [Container(2048, 2048, shared(200, lambda day: 1800 * traffic(day)))],
        [NO_KILLS, WITHIN_REQUEST, TRUE_TOTAL],
        hpa=Hpa(1, 6, {"memory": 35}, is_keda=True),
        cores=lambda day: 2 * traffic(day),
    ),
    Shape(
        "hpa-pinned",
        [Container(1024, 2048, flat(850))],
        [NO_KILLS, NO_RISK],
        hpa=Hpa(2, 2, {"memory": 70}),
        replicas=always(2),
        cores=lambda day: 1,
    ),
    Shape(
        "growth-under-a-wave",
        [Container(768, 1024, lambda now: Use(500 + 20 * now.day + 150 * traffic(now.day)))],
        [NEVER_KILLED, WITHIN_REQUEST, keeps_quiet_about("leak")],
        deploys_on=weekdays,
        grows=True,
    ),
    Shape(
        "leak-kills-each-hour",
        [Container(256, 512, lambda now: Use(120 + 400 * now.hours_old))],
        [mentions("leak"), limit_at_most(512)],
        deploys_on=weekdays,
    ),
    Shape(
        "leak-never-restarted",
        [Container(1024, 4096, lambda now: Use(300 + 4 * (now.hours_old % 720)))],
        [NO_KILLS, mentions("leak")],
        kind="StatefulSet",
        grows=True,
    ),
    Shape(
        "release-a-little-leaner",
        [Container(1024, 2048, lambda now: Use(900 if now.day > 10.416 else 1100))],
        [request_at_most(1024), NO_RISK],
        deploys_on=lambda day: day == 10,
    ),
    Shape(
        "weekly-kill",
        [Container(512, 1024, lambda now: Use(1200 if during(now.day % 7, 2.1, 1) else 400))],
        [NEVER_KILLED],
        deploys_on=weekdays,
    ),
    Shape(
        "bug-fixed-lately",
        [Container(512, 1024, lambda now: Use(2000 if during(now.day, 9.5, 3) else 400))],
        [limit_at_most(1024), NO_RISK],
        deploys_on=lambda day: day in (9, 10),
    ),
    Shape(
        "release-halved-in-place",
        [Container(1024, 2048, lambda now: Use(800 if now.day > 10.416 else 1900))],
        [request_at_most(1024), limit_at_most(2048), NO_RISK],
        kind="StatefulSet",
        deploys_on=lambda day: day == 10,
    ),
    Shape(
        "limit-lowered-too-far",
        [Container(512, 640, lambda now: Use(400, spike=1100 * during(now.day % 1, 0.5, 0.1)))],
        [NEVER_KILLED, mentions("Go back")],
        before=(11, 512, 2048),
    ),
]
