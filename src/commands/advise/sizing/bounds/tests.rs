use proptest::prelude::*;

use super::*;
use crate::model::quantity::Quantity;
use crate::model::resources::Amounts;

fn mebibytes() -> impl Strategy<Value = Bytes> {
    (64..4096_u64).prop_map(Bytes::mib)
}

prop_compose! {
    /// Within the LimitRange of the tests.
    fn admitted()(request in mebibytes(), factor in 1.0..2.0) -> Settings {
        Settings { request: Some(request), limit: Some(whole_mib(request.times(factor))) }
    }
}

prop_compose! {
    fn any_settings()(request in 1..6000_u64, above in 0..6000_u64) -> Settings {
        Settings { request: Some(Bytes::mib(request)), limit: Some(Bytes::mib(request + above)) }
    }
}

fn memory(text: &str) -> Amounts {
    Amounts {
        cpu: None,
        memory: text.parse::<Quantity>().ok(),
    }
}

fn pod_of(today: &[Settings]) -> PodSpec {
    let container = |&settings| ContainerSpec {
        name: String::new(),
        role: Role::Regular,
        settings,
        program: Default::default(),
        set_by: None,
    };
    PodSpec {
        containers: today.iter().map(container).collect(),
        ..PodSpec::default()
    }
}

fn bounded(pod: &PodSpec, wanted: &[Settings], surroundings: &Surroundings) -> Vec<Settings> {
    let sizing = |&settings| Sizing {
        settings,
        ..Sizing::default()
    };
    let mut sizings: Vec<Sizing> = wanted.iter().map(sizing).collect();
    enforce(pod, surroundings, &mut sizings);
    sizings.iter().map(|sizing| sizing.settings).collect()
}

proptest! {
    #![proptest_config(crate::seeded_properties())]

    #[test]
    fn advice_passes_admission_and_no_bound_lowers_a_limit(
        all in prop::collection::vec((admitted(), any_settings()), 1..4),
        room in [mebibytes(), mebibytes(), mebibytes()],
        max_limit in prop::option::of(mebibytes()),
    ) {
        let (today, wanted): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let pod = pod_of(&today);
        let totals = pod.totals(&today);
        let most = Settings {
            request: totals.request.map(|total| total + room[0]),
            limit: totals.limit.map(|total| total + room[1]),
        };
        let container = Bounds {
            min: memory("64Mi"),
            max: memory("8Gi"),
            max_limit_request_ratio: memory("2"),
            ..Bounds::default()
        };
        let surroundings = Surroundings {
            own: OwnBounds { max_limit, ..OwnBounds::default() },
            limit_ranges: vec![LimitRange { container, ..LimitRange::default() }],
            largest_node: totals.request.map(|total| total + room[2]),
            smallest_node: None,
            quotas: vec![QuotaShare { name: String::new(), most }],
        };
        let advised = bounded(&pod, &wanted, &surroundings);
        let totals = pod.totals(&advised);
        prop_assert!(totals.request <= most.request.min(surroundings.largest_node) && totals.limit <= most.limit);
        for ((advised, today), wanted) in advised.iter().zip(today).zip(wanted) {
            prop_assert!(advised.limit >= today.limit.min(wanted.limit));
            let (request, limit) = (advised.request.unwrap(), advised.limit.unwrap());
            prop_assert!(Bytes::mib(64) <= request && request <= limit);
            prop_assert!(limit <= Bytes::mib(8192) && limit <= request + request);
        }
    }
}

#[test]
fn no_bound_adds_a_limit_that_is_too_low_or_cuts_a_guaranteed_pod() {
    let mib = |amount| Some(Bytes::mib(amount));
    let own = OwnBounds {
        min_request: None,
        max_request: mib(256),
        max_limit: mib(256),
    };
    let surroundings = Surroundings {
        own,
        ..Surroundings::default()
    };
    let wanted = [Settings {
        request: mib(1024),
        limit: mib(1024),
    }];

    let unlimited = pod_of(&[Settings {
        request: mib(128),
        limit: None,
    }]);
    assert_eq!(
        bounded(&unlimited, &wanted, &surroundings),
        [Settings {
            request: mib(256),
            limit: None
        }]
    );
    let today = [Settings {
        request: mib(512),
        limit: mib(512),
    }];
    let guaranteed = PodSpec {
        is_guaranteed: true,
        ..pod_of(&today)
    };
    assert_eq!(bounded(&guaranteed, &wanted, &surroundings), today);
}

#[test]
fn an_init_container_shares_its_room_with_the_sidecars_before_it() {
    let asks = |all: [u64; 3]| {
        all.map(|amount| Settings {
            request: Some(Bytes::mib(amount)),
            limit: None,
        })
    };
    let today = asks([100, 800, 200]);
    let mut pod = pod_of(&today);
    pod.containers[0].role = Role::Sidecar;
    pod.containers[1].role = Role::Init;
    assert_eq!(pod.totals(&today).request, Some(Bytes::mib(900)));

    let surroundings = Surroundings {
        largest_node: Some(Bytes::mib(1000)),
        ..Surroundings::default()
    };
    let advised = |wanted| bounded(&pod, &asks(wanted), &surroundings);
    assert_eq!(advised([100, 1200, 200]), asks([100, 900, 200]));
    assert_eq!(advised([500, 800, 400]), asks([200, 800, 400]));
}

#[test]
fn an_init_container_never_counts_beside_a_regular_one() {
    let today = [200, 300].map(|amount| Settings {
        request: Some(Bytes::mib(amount)),
        limit: None,
    });
    let mut pod = pod_of(&today);
    pod.containers[1].role = Role::Init;
    assert_eq!(pod.reserved_with(&today), Bytes::mib(300));
}
