//! The what-if flags, which for `explain` can also stand in for a whole HPA.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};

use crate::hpa::changes::{Changes, Goal};
use crate::hpa::controller::observation::Unobserved;
use crate::hpa::explain::console::WhatIfMemory;
use crate::hpa::explain::situation::{Assumption, Situation};
use crate::hpa::explain::what_if::{GivenUsage, WhatIf};
use crate::model::hpa::{Hpa, Identifier, Metric, Source};
use crate::model::quantity::Quantity;
use crate::model::scale::Scale;
use crate::model::units::Milli;

const WHAT_IF_MAX_REPLICAS: i32 = 100;

#[derive(Args)]
#[command(next_help_heading = "What if")]
pub struct OtherSettings {
    /// The metric that --target, --request and the like are about, as in cpu or memory/CONTAINER. The default is memory, or else the HPA's first
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Its target: a percentage of the request such as 70%, or an amount
    #[arg(long, value_name = "TARGET", value_parser = goal)]
    target: Option<Goal>,
    /// Each pod's request, all containers together
    #[arg(long, value_name = "QUANTITY", value_parser = amount)]
    request: Option<Quantity>,
    /// The HPA's minReplicas
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(i32).range(0..))]
    min_replicas: Option<i32>,
    /// The HPA's maxReplicas
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(i32).range(1..))]
    max_replicas: Option<i32>,
}

#[derive(Args)]
#[command(next_help_heading = "What if")]
pub struct WhatIfFlags {
    #[command(flatten)]
    settings: OtherSettings,
    /// Each pod's usage, or a list with one for each pod. For an Object or External metric, the total. For several
    /// metrics, name them: --usage memory=300Mi --usage cpu=50m
    #[arg(long, value_name = "QUANTITY", value_delimiter = ',', value_parser = usage)]
    usage: Vec<GivenUsage>,
    /// The percentage that `kubectl get hpa` shows. With --usage it gives the request
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    status: Option<i32>,
    /// The replicas now. Each keeps its memory, while any other load is shared among them
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// Each pod's RSS, for the console's view. Where no usage is known, it is this and --active-cache
    #[arg(long, value_name = "QUANTITY", value_parser = Quantity::parse_memory)]
    rss: Option<Quantity>,
    /// Each pod's active page cache
    #[arg(long, value_name = "QUANTITY", requires = "rss", value_parser = Quantity::parse_memory)]
    active_cache: Option<Quantity>,
    /// Each pod's memory limit, for the console's view. It needs --rss, since an HPA takes no notice of limits
    #[arg(long, value_name = "QUANTITY", requires = "rss", value_parser = Quantity::parse_memory)]
    limit: Option<Quantity>,
}

impl OtherSettings {
    pub fn changes(&self) -> Changes {
        Changes {
            metric: self.metric.clone(),
            target: self.target,
            request: self.request,
            min_replicas: self.min_replicas,
            max_replicas: self.max_replicas,
        }
    }
}

impl WhatIfFlags {
    /// `has_usage` says whether the HPA's own memory figures are known. None if there is no such flag.
    pub fn what_if(&self, has_usage: bool) -> Option<WhatIf> {
        let changes = self.settings.changes();
        if changes.is_empty() && self.replicas.is_none() && !self.gives_a_load() {
            return None;
        }
        let mut usage = self.usage.clone();
        if let Some(memory) = self.memory()
            && usage.is_empty()
            && self.status.is_none()
            && !has_usage
        {
            let amount = Quantity::binary(memory.working_set().milli());
            usage.push(GivenUsage {
                metric: None,
                amount,
            });
        }
        Some(WhatIf {
            changes,
            usage,
            status: self.status,
            is_about_memory: self.rss.is_some(),
            replicas: self.replicas,
        })
    }

    /// Whether the flags give a usage, or a percentage, to go with a target.
    pub fn gives_a_load(&self) -> bool {
        !self.usage.is_empty() || self.status.is_some() || self.rss.is_some()
    }

    pub fn memory(&self) -> Option<WhatIfMemory> {
        Some(WhatIfMemory {
            rss: self.rss?.bytes(),
            active_cache: self.active_cache.map(Quantity::bytes),
            limit: self.limit.map(Quantity::bytes),
        })
    }

    /// An HPA with one metric and no values, for `what_if` to fill in. None unless the flags are enough for that.
    pub fn whole_hpa(&self) -> Option<Situation> {
        let settings = &self.settings;
        if settings.target.is_none() || !self.gives_a_load() {
            return None;
        }
        let named_in_usage = self.usage.first().and_then(|usage| usage.metric.clone());
        let name = settings
            .metric
            .clone()
            .or(named_in_usage)
            .unwrap_or_else(|| "memory".to_owned());
        let source = match name.as_str() {
            "cpu" | "memory" => Source::Resource {
                name,
                container: None,
            },
            _ => Source::External(Identifier {
                name,
                ..Identifier::default()
            }),
        };
        let largest_given = self.replicas.max(settings.min_replicas).unwrap_or(0);
        let hpa = Hpa {
            name: "what-if".to_owned(),
            min_replicas: 1,
            max_replicas: WHAT_IF_MAX_REPLICAS.max(largest_given),
            metrics: vec![Metric {
                source,
                target: None,
                reported: None,
            }],
            ..Hpa::default()
        };
        Some(Situation {
            readings: vec![Err(Unobserved::NoUsageInInput.into())],
            assumptions: vec![Assumption::WhatIfHpa {
                max_replicas: WHAT_IF_MAX_REPLICAS,
            }],
            ..Situation::new(Arc::new(hpa), Ok(Scale::at(1)), None)
        })
    }
}

fn amount(text: &str) -> Result<Quantity> {
    let quantity: Quantity = text.parse()?;
    ensure!(quantity.milli_value() >= Milli::ZERO, "it can't be below 0");
    Ok(quantity)
}

fn usage(text: &str) -> Result<GivenUsage> {
    let (metric, text) = match text.split_once('=') {
        Some((metric, text)) => (Some(metric.trim().to_owned()), text),
        None => (None, text),
    };
    let amount = amount(text)?;
    Ok(GivenUsage { metric, amount })
}

fn percent(text: &str) -> Result<i32> {
    let percent = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|&percent| percent >= 0);
    percent.context("write a whole percentage, such as 70%")
}

fn goal(text: &str) -> Result<Goal> {
    if text.ends_with('%') {
        let percent = percent(text)?;
        ensure!(percent > 0, "it must be above 0");
        return Ok(Goal::Percent(percent));
    }
    let amount = amount(text)?;
    ensure!(amount.milli_value() > Milli::ZERO, "it must be above 0");
    Ok(if text.parse::<u16>().is_ok() {
        Goal::Bare(amount)
    } else {
        Goal::Amount(amount)
    })
}
