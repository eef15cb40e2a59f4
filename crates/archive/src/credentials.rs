//! The usual credentials that `object_store` does not look for by itself: the profiles of the AWS CLI's
//! "Configuration and credential file settings", and the variables that the Azure CLI's storage commands read.

use crate::web::variable;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Aws};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use shufflesim_model::InputError;
use shufflesim_model::units::quote;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const AWS_ADVICE: &str =
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, to someone who may list and read it";
pub const GOOGLE_ADVICE: &str = "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`, as someone who may list and read it";
pub const AZURE_ADVICE: &str =
    "Set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or AZURE_USE_AZURE_CLI=true after `az login`";

/// The keys of one section. An indented line belongs to the key before it.
fn section(text: &str, title: &str) -> Vec<(String, String)> {
    let is_title = |line: &str| {
        line.strip_prefix('[').and_then(|rest| rest.split_once(']')).is_some_and(|it| it.0.trim() == title)
    };
    let lines = text.lines().skip_while(|line| !is_title(line)).skip(1).take_while(|line| !line.starts_with('['));
    let pairs = lines.filter(|line| !line.starts_with([' ', '\t', '#', ';'])).filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().into())).collect()
}

fn aws_profile(name: &str) -> BTreeMap<String, String> {
    let read = |setting: &str, file: &str| {
        let path = variable(setting).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".aws").join(file)));
        path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
    };
    let title = if name == "default" { name.into() } else { format!("profile {name}") };
    let config = section(&read("AWS_CONFIG_FILE", "config"), &title);
    config.into_iter().chain(section(&read("AWS_SHARED_CREDENTIALS_FILE", "credentials"), name)).collect()
}

pub fn aws() -> Result<AmazonS3Builder, InputError> {
    let (mut builder, named) = (AmazonS3Builder::from_env(), variable("AWS_PROFILE"));
    let profile = aws_profile(named.as_deref().unwrap_or("default"));
    let has = |builder: &AmazonS3Builder, keys: &[Aws]| keys.iter().any(|key| builder.get_config_value(key).is_some());
    let is_anonymous = builder.get_config_value(&Aws::SkipSignature).is_some_and(|it| it == "true");
    let is_known = is_anonymous || has(&builder, &[Aws::AccessKeyId, Aws::SecretAccessKey, Aws::WebIdentityTokenFile]);
    let mut wanted = vec![("region", Aws::Region), ("endpoint_url", Aws::Endpoint)];
    // A role's profile may hold the keys of the user who takes the role.
    if !is_known && !profile.contains_key("role_arn") {
        wanted.push(("aws_access_key_id", Aws::AccessKeyId));
        wanted.extend([("aws_secret_access_key", Aws::SecretAccessKey), ("aws_session_token", Aws::Token)]);
    }
    for (name, key) in wanted {
        if let Some(value) = profile.get(name).filter(|_| !has(&builder, &[key])) {
            builder = builder.with_config(key, value);
        }
    }
    let signs_in =
        profile.keys().any(|key| key.starts_with("sso_") || ["role_arn", "credential_process"].contains(&&**key));
    let is_in_container = has(&builder, &[Aws::ContainerCredentialsRelativeUri, Aws::ContainerCredentialsFullUri]);
    match named {
        _ if is_known || has(&builder, &[Aws::AccessKeyId]) => Ok(builder),
        // The machine's own role would be somebody else.
        _ if signs_in => Err(InputError(
            "the AWS profile signs in or takes a role, which only the AWS CLI can do. First run: eval \"$(aws configure export-credentials --format env)\"".into(),
        )),
        Some(name) if profile.is_empty() => Err(InputError(format!("AWS_PROFILE is {}, and there is no such profile. Correct it, or unset it", quote(&name)))),
        _ if !is_in_container && variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) => {
            Err(InputError(format!("no AWS credentials were found. {AWS_ADVICE}")))
        }
        _ => Ok(builder),
    }
}

/// `authority` is as Hadoop has it, such as `logs@acme.dfs.core.windows.net`.
pub fn azure(authority: &str) -> Result<MicrosoftAzureBuilder, InputError> {
    let parts =
        authority.split_once('@').and_then(|(container, host)| Some((container, host, host.split_once('.')?.0)));
    let (container, host, account) = parts.ok_or_else(|| {
        InputError(format!("{} names no account. Write CONTAINER@ACCOUNT.dfs.core.windows.net", quote(authority)))
    })?;
    let mut builder = MicrosoftAzureBuilder::from_env().with_account(account).with_container_name(container);
    let connection = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let fields = BTreeMap::from_iter(connection.split(';').filter_map(|field| field.split_once('=')));
    let is_own = fields.get("AccountName").is_none_or(|name| *name == account);
    let field = |name: &str| fields.get(name).filter(|_| is_own).map(|value| (*value).to_owned());
    // A token goes to no host but Azure's own, unless the user has set the endpoint.
    let clouds = ["core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn", "fabric.microsoft.com"];
    let is_azure = clouds.iter().any(|cloud| host.ends_with(&format!(".{cloud}")));
    let endpoint = is_azure.then(|| format!("https://{}", host.replacen(".dfs.", ".blob.", 1)));
    for (key, value) in [
        (Azure::AccessKey, variable("AZURE_STORAGE_KEY").or(field("AccountKey"))),
        (Azure::SasKey, field("SharedAccessSignature")),
        (Azure::Endpoint, field("BlobEndpoint").or(endpoint)),
    ] {
        if let Some(value) = value.filter(|_| builder.get_config_value(&key).is_none()) {
            builder = builder.with_config(key, value);
        }
    }
    match builder.get_config_value(&Azure::Endpoint) {
        Some(_) => Ok(builder),
        None => Err(InputError(format!(
            "{} is no host of Azure's storage. AZURE_STORAGE_ENDPOINT sets another",
            quote(host)
        ))),
    }
}
