use serde_json::{Value, json};

use crate::model::declared::Declared;
use crate::model::heap::Heap;
use crate::model::program::{HiddenIn, Program};
use crate::model::units::Bytes;

/// Of a container with a request of 1Gi and a limit of 2Gi.
fn program(mut container: Value) -> Program {
    container["resources"] = json!({"requests": {"memory": "1Gi"}, "limits": {"memory": "2Gi"}});
    let workload = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    let mut declared: Declared = serde_json::from_value(workload).unwrap();
    declared.containers.remove(0).program
}

/// A value that starts with `limits.` or `requests.` stands for a `resourceFieldRef` in mebibytes.
fn run(command: &str, env: &[(&str, &str)]) -> Program {
    let variable = |&(name, value): &(&str, &str)| {
        if value.ends_with("s.memory") {
            let field = json!({"resource": value, "divisor": "1Mi"});
            return json!({"name": name, "valueFrom": {"resourceFieldRef": field}});
        }
        json!({"name": name, "value": value})
    };
    let command: Vec<&str> = command.split(' ').collect();
    let env: Vec<Value> = env.iter().map(variable).collect();
    program(json!({"command": command, "env": env}))
}

fn xmx(mib: u64) -> Option<Heap> {
    Some(Heap::Xmx(Bytes::mib(mib)))
}

#[test]
fn finds_settings_in_the_command() {
    let node = Some(Heap::MaxOldSpaceSize(Bytes::mib(1536)));
    let share = |percent| Some(Heap::MaxRamPercentage(percent));
    for (command, expected) in [
        ("java -Xmx2G -jar a.jar", xmx(2048)),
        ("java -Xmx1g -Xmx524288k", xmx(512)),
        ("java -XX:MaxHeapSize=1073741824", xmx(1024)),
        ("sh -c OPTS='-Xms1m -Xmx64m'; exec run", xmx(64)),
        ("java -Xmx1g -XX:MaxRAMPercentage=75", xmx(1024)),
        ("java -Xms1g -XX:MaxRAMPercentage=75.0", share(75.0)),
        ("java -XX:MaxRAMFraction=2", share(50.0)),
        ("java -Xms1500m", Some(Heap::Xms(Bytes::mib(1500)))),
        ("java -Xms64m", Some(Heap::JvmDefault)),
        ("/opt/bin/java -Xmx$(UNSET)", Some(Heap::JvmDefault)),
        ("java -Xmx99999999999999999t", Some(Heap::JvmDefault)),
        ("java -XX:MaxRAMPercentage=NaN", Some(Heap::JvmDefault)),
        ("node --max-old-space-size=1536", node),
        ("node --max_old_space_size 1536", node),
        (
            "node --max-old-space-size-percentage=75 --max-old-space-size=1",
            Some(Heap::MaxOldSpaceSizePercentage(75.0)),
        ),
        ("node server.js", Some(Heap::NodeDefault)),
        ("dotnet app.dll", Some(Heap::DotnetDefault)),
        ("csi-driver node --type=java", None),
    ] {
        assert_eq!(run(command, &[]).heap, expected, "{command}");
    }
}

#[test]
fn a_jvm_reads_its_variables_in_order_and_the_others_only_through_a_script() {
    let heap = |command, name| run(command, &[(name, "-Xmx2g")]).heap;
    assert_eq!(heap("java -Xmx1g", "JAVA_TOOL_OPTIONS"), xmx(1024));
    assert_eq!(heap("java -Xmx1g", "_JAVA_OPTIONS"), xmx(2048));
    assert_eq!(heap("java", "JAVA_OPTS"), Some(Heap::JvmDefault));
    assert_eq!(heap("sh -c java $JAVA_OPTS", "JAVA_OPTS"), xmx(2048));
    assert_eq!(heap("start", "OPENSEARCH_JAVA_OPTS"), xmx(2048));
    assert_eq!(heap("start", "GREETING"), None);
    for (winner, loser) in [
        ("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS"),
        ("JAVA_OPTS", "JAVA_TOOL_OPTIONS"),
        ("CATALINA_OPTS", "JAVA_OPTS"),
    ] {
        let both = [(winner, "-Xmx1g"), (loser, "-Xmx2g")];
        assert_eq!(run("start", &both).heap, xmx(1024), "{winner}");
    }
}

#[test]
fn references_are_filled_in_as_the_kubelet_does() {
    let (size, options) = (("SIZE", "1536m"), ("JAVA_TOOL_OPTIONS", "-Xmx$(SIZE)"));
    assert_eq!(run("java -Xmx$(SIZE)", &[size]).heap, xmx(1536));
    assert_eq!(run("java", &[size, options]).heap, xmx(1536));
    assert_eq!(run("java", &[options, size]).heap, Some(Heap::JvmDefault));
    assert_eq!(run("start -Xmx$$(SIZE)", &[size]).heap, None);

    let mut doubling = vec![("A", "many bytes")];
    doubling.extend([("A", "$(A)$(A)"); 64]);
    assert_eq!(run("java -Xmx1g $(A)", &doubling).heap, xmx(1024));
}

#[test]
fn a_variable_can_follow_the_limit_or_the_request() {
    let limit = [("SIZE", "limits.memory")];
    assert_eq!(
        run("java -Xmx$(SIZE)m", &limit).heap,
        Some(Heap::WholeLimit)
    );
    assert_eq!(run("start", &limit).heap, Some(Heap::VariableFromLimit));
    let go = run("start", &[("GOMEMLIMIT", "limits.memory")]);
    assert_eq!(go.heap, Some(Heap::GoMemLimitFromLimit));
    let by_request = run("java -Xmx$(SIZE)m", &[("SIZE", "requests.memory")]);
    assert_eq!(by_request.heap, xmx(1024));
    assert!(by_request.follows_request && !go.follows_request);
}

#[test]
fn go_and_dotnet_have_units_of_their_own() {
    let heap = |name, value| run("start", &[(name, value)]).heap;
    let go = Heap::GoMemLimit(Bytes::mib(900));
    assert_eq!(heap("GOMEMLIMIT", "900MiB"), Some(go));
    assert_eq!(heap("GOMEMLIMIT", "900Mi"), None);
    assert_eq!(heap("GOMEMLIMIT", "off"), None);
    let dotnet = Some(Heap::GcHeapHardLimit(Bytes::mib(1536)));
    assert_eq!(heap("DOTNET_GCHeapHardLimit", "0x60000000"), dotnet);
    assert_eq!(heap("COMPlus_GCHeapHardLimit", "60000000"), dotnet);
    let share = Heap::GcHeapHardLimitPercent(80.0);
    assert_eq!(heap("DOTNET_GCHeapHardLimitPercent", "50"), Some(share));
}

#[test]
fn says_where_settings_may_be_hidden() {
    let env_from = json!([{"configMapRef": {"name": "options"}}]);
    let outside = |name| json!([{"name": name, "valueFrom": {"secretKeyRef": {"key": "a"}}}]);
    let (config_map, image) = (Some(HiddenIn::ConfigMap), Some(HiddenIn::Image));
    for (container, expected) in [
        (
            json!({"command": ["java"], "envFrom": env_from}),
            config_map,
        ),
        (json!({"env": outside("JAVA_OPTS")}), config_map),
        (json!({"command": ["java"], "env": outside("TOKEN")}), image),
        (json!({"image": "eclipse-temurin:21-jre"}), image),
        (json!({"image": "example.com:5000/kafka:3"}), image),
        (json!({"image": "kafka-exporter:1"}), None),
        (
            json!({"image": "node-exporter:1", "envFrom": env_from}),
            None,
        ),
        (json!({"args": ["-Xmx1g"], "envFrom": env_from}), None),
    ] {
        let found = program(container.clone()).hidden_settings;
        assert_eq!(found, expected, "{container}");
    }
}

#[test]
fn finds_the_largest_size_that_a_program_states() {
    let stated = |command, env| {
        let size = run(command, env).stated_size?;
        Some(format!("{} {}", size.setting, size.bytes.0 >> 20))
    };
    for (command, expected) in [
        ("redis-server --maxmemory 128mb", Some("--maxmemory 128")),
        ("redis-server --maxmemory 2097152", Some("--maxmemory 2")),
        (
            "postgres -c work_mem=4MB -c shared_buffers=256MB -c max_wal_size=1GB",
            Some("shared_buffers 256"),
        ),
        ("memcached -m 64 -p 11211", Some("-m 64")),
        ("python -m 64", None),
        ("mongod --cacheSizeGB 1.5", Some("--cacheSizeGB 1536")),
        ("varnishd -s malloc,1G", Some("malloc 1024")),
        ("app --cache-ttl=30m --cache-entries=5000", None),
    ] {
        assert_eq!(stated(command, &[]).as_deref(), expected, "{command}");
    }
    let env = [("MAX_HEAP_SIZE", "4G"), ("ARGS", "--maxmemory 1gb")];
    assert_eq!(stated("start", &env).unwrap(), "MAX_HEAP_SIZE 4096");
    assert_eq!(stated("start", &env[1..]).unwrap(), "--maxmemory 1024");
}
