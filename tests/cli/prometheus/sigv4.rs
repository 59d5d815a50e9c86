//! Which credentials sign a query. Every server here is a stand-in on loopback, and no real `aws` is on the path.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::api_server::{ApiServer, Fault};
use crate::support::{Run, command, finish};

const CONFIG: &str = "\u{feff}[default]\r\nregion = eu-west-1\r\n\r\n\
    [profile sso]\nsso_session = work\nregion = eu-west-2\n\
    [profile vault]\nregion=eu-west-3\n\
    credential_process = echo '{\"Version\": 1, \"AccessKeyId\": \"PROCESS\", \"SecretAccessKey\": \"s3cret\"}'\n\
    [profile pod]\nregion = us-east-1\n";
const KEYS: &str = "# Mine\n[default]\naws_access_key_id = FILE\naws_secret_access_key = s3cret\n";
const AWS: &str = "#!/bin/sh\n[ \"$*\" = 'configure export-credentials --format process' ] &&\n\
    echo '{\"Version\": 1, \"AccessKeyId\": \"PROGRAM\", \"SecretAccessKey\": \"s3cret\", \"SessionToken\": \"t0ken\"}'\n";
const ASSUMED: &str = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\n\
    <SessionToken>t0ken</SessionToken><SecretAccessKey>s3cret</SecretAccessKey>\n\
    <Expiration>2026-01-01T00:00:00Z</Expiration><AccessKeyId>ROLE</AccessKeyId>\n\
    </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";
const FROM_AGENT: &str =
    r#"{"AccessKeyId":"POD","SecretAccessKey":"s3cret","Token":"t0ken","AccountId":"1"}"#;

struct Aws {
    server: ApiServer,
    home: TempDir,
}

impl Aws {
    fn start() -> Self {
        let (server, home) = (ApiServer::start(), TempDir::new().unwrap());
        let complaint = r#"{"message":"The request signature we calculated does not match.\n\nThe Canonical String for this request should have been\n'POST x-amz-security-token:t0ken'"}"#;
        server.fail("/workspaces", Fault::Reply(403, complaint.to_owned()));
        server.reply("/sts", ASSUMED);
        server.reply("/v1/credentials", FROM_AGENT);
        fs::create_dir(home.path().join(".aws")).unwrap();
        for (name, text) in [
            (".aws/config", CONFIG),
            (".aws/credentials", KEYS),
            ("aws", AWS),
            ("jwt", "ey.J\n"),
        ] {
            fs::write(home.path().join(name), text).unwrap();
        }
        fs::set_permissions(home.path().join("aws"), fs::Permissions::from_mode(0o700)).unwrap();
        Self { server, home }
    }

    /// In `variables`, `~` is the home and `URL` the server.
    fn run(&self, variables: &str) -> Run {
        let (url, home) = (self.server.url(), self.home.path().to_str().unwrap());
        let variables = format!("HOME=~ PATH=~ {variables}")
            .replace('~', home)
            .replace("=URL", &format!("={url}"));
        let mut memgap = command(&format!(
            "advise --prometheus {url}/workspaces/ws-1/api/v1/query --prometheus-sigv4"
        ));
        memgap.envs(
            variables
                .split_whitespace()
                .filter_map(|each| each.split_once('=')),
        );
        let result = finish(&mut memgap, "");
        assert!(
            !result.err.contains("s3cret") && !result.err.contains("t0ken"),
            "{result:?}"
        );
        result
    }
}

#[test]
fn credentials_are_taken_in_the_order_of_the_aws_command_line() {
    let aws = Aws::start();
    let role = "AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt AWS_ROLE_ARN=reader AWS_ENDPOINT_URL_STS=URL/sts";
    let agent = "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/v1/credentials AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=~/jwt";
    let keys = "AWS_ACCESS_KEY_ID=ENV AWS_SECRET_ACCESS_KEY=s3cret AWS_REGION=ap-east-1";
    for (variables, key, region, token) in [
        (format!("{keys} {role}"), "ENV", "ap-east-1", None),
        (
            format!("AWS_PROFILE=sso {role}"),
            "PROGRAM",
            "eu-west-2",
            Some("t0ken"),
        ),
        (role.to_owned(), "ROLE", "eu-west-1", Some("t0ken")),
        (agent.to_owned(), "FILE", "eu-west-1", None),
        (
            format!("AWS_PROFILE=vault {agent}"),
            "PROCESS",
            "eu-west-3",
            None,
        ),
        (
            format!("AWS_PROFILE=pod {agent}"),
            "POD",
            "us-east-1",
            Some("t0ken"),
        ),
        (
            "AWS_PROFILE=pod".to_owned(),
            "PROGRAM",
            "us-east-1",
            Some("t0ken"),
        ),
    ] {
        aws.run(&variables).fails_with(&[
            "403 Forbidden: The request signature we calculated does not match. Give",
        ]);
        let query = aws.server.requests().pop().unwrap();
        assert_eq!(
            (&*query.method, &*query.target),
            ("POST", "/workspaces/ws-1/api/v1/query_range")
        );
        let scope: Vec<&str> = query.header("authorization").unwrap().split('/').collect();
        let credential = format!("AWS4-HMAC-SHA256 Credential={key}");
        assert_eq!([scope[0], scope[2], scope[3]], [&credential, region, "aps"]);
        assert_eq!(query.header("x-amz-security-token"), token);
        assert_eq!(
            query.header_values("host"),
            [&aws.server.address.to_string()]
        );
    }
    let assumption = String::from_utf8(aws.server.requests_for("/sts").remove(0).body).unwrap();
    assert!(
        assumption.contains("RoleArn=reader&") && assumption.ends_with("WebIdentityToken=ey.J")
    );
    let to_agent = &aws.server.requests_for("/v1/credentials")[0];
    assert_eq!(
        (&*to_agent.target, to_agent.header("authorization")),
        ("/v1/credentials", Some("ey.J"))
    );
}

#[test]
fn nothing_is_sent_without_a_region_and_credentials() {
    let aws = Aws::start();
    for (variables, texts) in [
        ("HOME=/nonexistent", ["no AWS region", "AWS_REGION"]),
        (
            "AWS_PROFILE=typo",
            ["no AWS profile \"typo\"", "AWS_PROFILE"],
        ),
        (
            "AWS_PROFILE=pod PATH=/nonexistent",
            ["cannot run aws", "AWS_ACCESS_KEY_ID"],
        ),
    ] {
        aws.run(variables).fails_with(&texts);
    }
    assert_eq!(aws.server.requests().len(), 0);
}
