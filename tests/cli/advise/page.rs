//! What the page shows that the demo has none of. Its layout is tested in a browser.

use crate::made_up_past::{Container, DAY, HOUR, Life, Past, Pod, UNTIL_END};
use crate::support::run;

#[test]
fn it_marks_each_kill_and_sets_before_a_change_beside_after() {
    let pod =
        |name, limit, lives| Pod::new(name, "Deployment/web", [Container::app(256, limit, lives)]);
    let before = pod(
        "web-5d8f-a",
        1024,
        vec![Life::new(-2 * DAY, -12 * HOUR, |_| 300.0)],
    );
    let lowered = pod(
        "web-6c7b-b",
        320,
        Life::killed_each(3 * HOUR, -12 * HOUR, |_| 300.0),
    );
    let store = Past::of([before, lowered]).store();
    let page = run(&format!(
        "advise --prometheus {} {UNTIL_END} -o html",
        store.url
    ))
    .out;

    assert_eq!(page.matches("<title>OOM kill at").count(), 3, "{page}");
    let places = [
        "Memory limit of app",
        "Risk: harmful change",
        "s limit 320Mi",
        "advised limit 1Gi",
        "What came of the last change",
        "What to change",
    ]
    .map(|text| page.find(text));
    assert!(
        places[0].is_some() && places.is_sorted(),
        "{places:?} {page}"
    );
    assert!(!page.contains("the demo"));
}
