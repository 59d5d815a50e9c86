//! Why a request can't be signed.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AwsError {
    #[error("its address names no AWS region")]
    NoRegion,
    #[error("there is no AWS profile {0:?}")]
    UnknownProfile(String),
    #[error("no AWS credentials came from {from}: {cause}")]
    NoCredentials { from: &'static str, cause: String },
}

impl AwsError {
    pub fn fix(&self) -> &'static str {
        match self {
            Self::NoRegion => "Set AWS_REGION",
            Self::UnknownProfile(_) => "Check AWS_PROFILE against `aws configure list-profiles`",
            Self::NoCredentials { .. } => {
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, give the pod a role, or log in with version 2 of \
                 the AWS command line"
            }
        }
    }
}
