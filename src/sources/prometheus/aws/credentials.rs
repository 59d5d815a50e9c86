//! Finds credentials in the order of the AWS command line. What only that program can do, it is asked to do.

use std::fmt::Display;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use axum::http::{Request, header, request::Builder};
use serde::Deserialize;

use super::error::AwsError;
use super::profile::{Profile, variable};
use crate::sources::http::{self, Address, Body, FORM, Reply};

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// A profile with one of these has no keys of its own to sign with.
const NEEDS_THE_COMMAND_LINE: [&str; 4] =
    ["role_arn", "sso_session", "sso_start_url", "login_session"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Credentials {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(alias = "Token")]
    pub session_token: Option<String>,
}

pub async fn find(profile: &Profile, region: &str) -> Result<Credentials, AwsError> {
    let failed = |from| move |cause| AwsError::NoCredentials { from, cause };
    let command_line = || {
        let arguments = ["configure", "export-credentials", "--format", "process"];
        printed_by("aws", &arguments).map_err(failed("`aws configure export-credentials`"))
    };
    if let Some(keys) = keys(|name| variable(&name.to_uppercase())) {
        return Ok(keys);
    }
    if NEEDS_THE_COMMAND_LINE
        .iter()
        .any(|key| profile.get(key).is_some())
    {
        return command_line();
    }
    if let Some(token_file) = variable("AWS_WEB_IDENTITY_TOKEN_FILE") {
        let assumed = assume_role(&token_file, region).await;
        return assumed.map_err(failed("AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN"));
    }
    if let Some(keys) = keys(|name| profile.get(name)) {
        return Ok(keys);
    }
    if let Some(line) = profile.get("credential_process") {
        return printed_by("/bin/sh", &["-c", &line])
            .map_err(failed("the profile's credential_process"));
    }
    if let Some(url) = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        let given = ask_pod_identity_agent(&url).await;
        return given.map_err(failed("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    }
    command_line()
}

fn keys(setting: impl Fn(&str) -> Option<String>) -> Option<Credentials> {
    Some(Credentials {
        access_key_id: setting("aws_access_key_id")?,
        secret_access_key: setting("aws_secret_access_key")?,
        session_token: setting("aws_session_token"),
    })
}

/// The program keeps the terminal, to ask for a code or to say what went wrong.
fn printed_by(program: &str, arguments: &[&str]) -> Result<Credentials, String> {
    let mut command = Command::new(program);
    let output = command.args(arguments).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("it ended with {}", output.status));
    }
    from_json(&output.stdout)
}

/// IAM roles for service accounts.
async fn assume_role(token_file: &str, region: &str) -> Result<Credentials, String> {
    let session = variable("AWS_ROLE_SESSION_NAME");
    let form = form_urlencoded::Serializer::new(String::new())
        .append_pair("Action", "AssumeRoleWithWebIdentity")
        .append_pair("Version", "2011-06-15")
        .append_pair(
            "RoleArn",
            &variable("AWS_ROLE_ARN").ok_or("the role is not set")?,
        )
        .append_pair("RoleSessionName", session.as_deref().unwrap_or("memgap"))
        .append_pair("WebIdentityToken", &read_token(token_file)?)
        .finish();
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    let url = variable("AWS_ENDPOINT_URL_STS").or_else(|| variable("AWS_ENDPOINT_URL"));
    let url = url.unwrap_or_else(|| format!("https://sts.{region}.amazonaws.com{country}"));
    let request = Request::post("/").header(header::CONTENT_TYPE, FORM);
    let reply = fetch(&url, request, form).await?;

    let xml = String::from_utf8_lossy(&reply.body);
    let element = |name: &str| {
        let (_, rest) = xml.split_once(&format!("<{name}>"))?;
        Some(rest.split_once('<')?.0.trim().to_owned())
    };
    match (element("AccessKeyId"), element("SecretAccessKey")) {
        (Some(access_key_id), Some(secret_access_key)) => Ok(Credentials {
            access_key_id,
            secret_access_key,
            session_token: element("SessionToken"),
        }),
        _ => {
            let message = http::excerpt(&element("Message").unwrap_or_default());
            Err(format!("STS answered {}: {message}", reply.status))
        }
    }
}

async fn ask_pod_identity_agent(url: &str) -> Result<Credentials, String> {
    let token = match variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        Some(path) => Some(read_token(&path)?),
        None => variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    };
    let address = Address::parse(url, &[]).map_err(text)?;
    let path = address.uri.path();
    let mut request = Request::get(path);
    if let Some(token) = token {
        request = request.header(header::AUTHORIZATION, token);
    }
    let server = address.to_string();
    let reply = fetch(server.trim_end_matches(path), request, String::new()).await?;
    if !reply.status.is_success() {
        return Err(format!(
            "it answered {}: {}",
            reply.status,
            reply.error_text()
        ));
    }
    from_json(&reply.body)
}

async fn fetch(url: &str, request: Builder, body: String) -> Result<Reply, String> {
    let address = Address::parse(url, &[]).map_err(text)?;
    let client = http::client_for(&address, None).map_err(text)?;
    let request = request.body(Body::from(body.into_bytes()));
    let reply = tokio::time::timeout(TIMEOUT, http::fetch(&client, request, MAX_REPLY_BYTES)).await;
    let reply = reply.map_err(|_| format!("no answer from {address} in {TIMEOUT:?}"))?;
    reply.map_err(|error| format!("{address}: {error}"))
}

fn read_token(path: &str) -> Result<String, String> {
    let token =
        fs::read_to_string(path).map_err(|error| format!("cannot read its token: {error}"))?;
    Ok(token.trim().to_owned())
}

/// The decoder's own message could quote a secret.
fn from_json(json: &[u8]) -> Result<Credentials, String> {
    serde_json::from_slice(json)
        .map_err(|_| "it gave no JSON with AccessKeyId and SecretAccessKey".to_owned())
}

fn text(error: impl Display) -> String {
    error.to_string()
}
