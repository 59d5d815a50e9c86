//! The `spec` of a pod or of a pod template.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::model::pod::{Probe, Role};
use crate::model::program::Program;
use crate::model::quantity::Quantity;
use crate::model::resources::{Amounts, Requirements};
use crate::sources::kubernetes::program::{self, Invocation, VariableSource};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub priority: i32,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    ephemeral_containers: Vec<Container>,
    pub resources: Requirements,
    pub overhead: Amounts,
}

/// Words and values are any scalar, because a hand-written manifest may leave a number unquoted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub resources: Requirements,
    restart_policy: String,
    image: Value,
    command: Option<Vec<Value>>,
    args: Option<Vec<Value>>,
    env: Option<Vec<Variable>>,
    env_from: Option<Vec<IgnoredAny>>,
    liveness_probe: Option<IgnoredAny>,
    startup_probe: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable {
    name: Value,
    value: Value,
    value_from: Option<ValueFrom>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ValueFrom {
    resource_field_ref: Option<ResourceField>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceField {
    container_name: String,
    resource: String,
    divisor: Option<Quantity>,
}

impl PodSpec {
    /// Init containers in their order, then the others.
    pub fn declared(&self) -> impl Iterator<Item = (Role, &Container)> {
        let init = self.init_containers.iter().map(|c| (c.init_role(), c));
        let regular = self.containers.iter().map(|c| (Role::Regular, c));
        let ephemeral = self.ephemeral_containers.iter();
        init.chain(regular)
            .chain(ephemeral.map(|c| (Role::Ephemeral, c)))
    }
}

impl Container {
    fn init_role(&self) -> Role {
        if self.restart_policy == "Always" {
            Role::Sidecar
        } else {
            Role::Init
        }
    }

    pub fn probe(&self) -> Option<Probe> {
        let startup = self.startup_probe.map(|_| Probe::Startup);
        self.liveness_probe.map(|_| Probe::Liveness).or(startup)
    }

    pub fn program(&self) -> Program {
        let words = self.command.iter().chain(&self.args).flatten().map(text);
        let env = self.env.iter().flatten();
        let invocation = Invocation::new(
            self.image.as_str().unwrap_or_default(),
            words,
            env.filter_map(|each| Some((each.name.as_str()?, self.source_of(each)))),
            self.env_from.as_ref().is_some_and(|all| !all.is_empty()),
        );
        program::read(&invocation, self.resources.limits.memory_bytes())
    }

    fn source_of(&self, variable: &Variable) -> VariableSource {
        let Some(from) = &variable.value_from else {
            return VariableSource::Text(text(&variable.value));
        };
        let is_own = |field: &&ResourceField| ["", &self.name].contains(&&*field.container_name);
        let Some(field) = from.resource_field_ref.as_ref().filter(is_own) else {
            return VariableSource::Outside;
        };
        match field.resource.as_str() {
            "limits.memory" => VariableSource::MemoryLimit,
            "requests.memory" => {
                let request = self.resources.requests.or(self.resources.limits);
                let request = request.memory_bytes().unwrap_or_default();
                // The API writes a divisor that isn't set as 0.
                let divisor = field.divisor.map_or(1, |divisor| divisor.bytes().0.max(1));
                VariableSource::MemoryRequest(request.0.div_ceil(divisor).to_string())
            }
            _ => VariableSource::Outside,
        }
    }
}

fn text(scalar: &Value) -> String {
    match scalar {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
