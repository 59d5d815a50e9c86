//! AWS's Signature Version 4, for a POST with no query.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::{digest, hmac};

use super::credentials::Credentials;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub struct Post<'a> {
    pub host: &'a str,
    pub path: &'a str,
    pub content_type: Option<&'a str>,
    pub body: &'a str,
}

impl Post<'_> {
    /// The headers to add to it.
    pub fn sign(
        &self,
        credentials: &Credentials,
        region: &str,
        service: &str,
        now: Timestamp,
    ) -> Vec<(&'static str, String)> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = format!("{}/{region}/{service}/aws4_request", now.strftime("%Y%m%d"));
        let mut added = vec![("host", self.host.to_owned()), ("x-amz-date", time.clone())];
        let token = credentials.session_token.clone();
        added.extend(token.map(|token| ("x-amz-security-token", token)));

        // In the order of their names.
        let content_type = self
            .content_type
            .map(|text| ("content-type", text.to_owned()));
        let signed = || content_type.iter().chain(&added);
        let lines: String = signed()
            .map(|(name, value)| format!("{name}:{value}\n"))
            .collect();
        let names = signed()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(";");
        let path = utf8_percent_encode(self.path, ESCAPED_IN_A_PATH);
        let request = format!("POST\n{path}\n\n{lines}\n{names}\n{}", sha256(self.body));
        let statement = format!("{ALGORITHM}\n{time}\n{scope}\n{}", sha256(&request));

        let secret = format!("AWS4{}", credentials.secret_access_key).into_bytes();
        let key = scope.split('/').fold(secret, |key, part| hmac(&key, part));
        let signature = hex(&hmac(&key, &statement));
        let id = &credentials.access_key_id;
        added.push((
            "authorization",
            format!(
                "{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"
            ),
        ));
        added
    }
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key);
    hmac::sign(&key, text.as_bytes()).as_ref().to_vec()
}

fn sha256(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::http::FORM;

    const TOKEN: &str = "AQoDYXdzEPT//////////wEXAMPLEtc764bNrC9SAPBSM22wDOk4x4HIZ8j4FZTwdQWLWsKWHGBuFqwAeMicRXmxfpSPfIeoIYRqTfl\
        fKD8YUuwthAx7mSEI/qkPpKPi/kMcGdQrmGdeehM4IC1NtBmUpp2wUE8phUZampKsburEDy0KPkyQDYwT7WZ0wq5VSXDvp75YU9HFvlRd8Tx6q6fE8YQcH\
        NVXAkiY9q6d+xo0rKwT38xVqr7ZD0u0iPPkUL64lIZbqBAz+scqKmlzm8FDrypNC9Yjc8fPOLn9FX9KSYvKTr4rvx3iSIlTJabIQwj2ICCR/oLxBA==";

    /// post-vanilla, post-x-www-form-urlencoded and post-sts-header-before.
    #[test]
    fn gives_the_signatures_of_the_examples_that_aws_publishes() {
        for (content_type, body, token, ending) in [
            (
                None,
                "",
                None,
                "host;x-amz-date, Signature=5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b",
            ),
            (
                Some(FORM),
                "Param1=value1",
                None,
                "content-type;host;x-amz-date, Signature=ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a",
            ),
            (
                None,
                "",
                Some(TOKEN),
                "host;x-amz-date;x-amz-security-token, Signature=85d96828115b5dc0cfc3bd16ad9e210dd772bbebba041836c64533a82be05ead",
            ),
        ] {
            let credentials = Credentials {
                access_key_id: "AKIDEXAMPLE".to_owned(),
                secret_access_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".to_owned(),
                session_token: token.map(str::to_owned),
            };
            let post = Post {
                host: "example.amazonaws.com",
                path: "/",
                content_type,
                body,
            };
            let now = "2015-08-30T12:36:00Z".parse().unwrap();
            let mut headers = post.sign(&credentials, "us-east-1", "service", now);
            let start =
                "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request";
            assert_eq!(
                headers.pop().unwrap().1,
                format!("{start}, SignedHeaders={ending}")
            );
        }
    }
}
