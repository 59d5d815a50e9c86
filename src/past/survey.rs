//! Which metrics a store has at all. An install keeps few of them, and a long read would ask for the others again for
//! each day and each namespace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::OnceCell;

use crate::model::series::Window;
use crate::model::units::DAY;
use crate::sources::prometheus::{PrometheusError, Store};

/// A window's first step may look back this far.
const MARGIN: Duration = DAY;

pub struct Survey {
    /// None for all.
    namespace: Option<String>,
    window: Window,
    /// Each is asked for once, however many queries wait for it.
    metrics: RefCell<HashMap<&'static str, Rc<OnceCell<bool>>>>,
}

impl Survey {
    pub fn new(namespace: Option<&str>, window: Window) -> Self {
        Self {
            namespace: namespace.map(str::to_owned),
            window: window.reaching_back(MARGIN),
            metrics: RefCell::default(),
        }
    }

    pub async fn has(
        &self,
        store: &dyn Store,
        metric: &'static str,
    ) -> Result<bool, PrometheusError> {
        let known = Rc::clone(self.metrics.borrow_mut().entry(metric).or_default());
        let ask = async || {
            let selector = store
                .matcher(metric)
                .in_namespace(self.namespace.as_deref());
            Ok(store.highest(vec![selector], self.window).await?.is_some())
        };
        known.get_or_try_init(ask).await.copied()
    }
}
