mod oauth;
mod static_secrets;
