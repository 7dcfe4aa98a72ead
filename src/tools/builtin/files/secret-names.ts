function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(`(?:^|/)(?:${patterns.map(({ source }) => source).join("|")})$`);
}

/** Hidden whether they are files or folders, with all that is inside. */
const PLACES = anyOf(
  /\.(git|glassloop|ssh|gnupg|password-store|secrets?|credentials)/,
  /\.(aws|azure|gcloud|gsutil|oci|aliyun|tccli|kube|docker|terraform\.d|pulumi|chef|mc|wrangler\/config)/,
  /\.config\/(gcloud|gh|hub|glab-cli|github-copilot|doctl|hcloud|rclone|op|sops|configstore|stripe|ngrok|\.wrangler)/,
  /\.local\/share\/keyrings|playwright\/\.auth/,
  /\.envrc|[^/]*\.env|\.(env|dev\.vars)([.\-_~](?!([^/]*\.)?(example|sample|template)$)[^/]*)?/,
);

/** Only as files: source code has folders called "credentials" and "kubeconfig". */
const FILES = anyOf(
  // Keys
  /id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*|ssh_host_\w+_key/,
  /[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|keychain(-db)?|ovpn|publishsettings)/,
  // Logins for registries, databases, mail and file servers
  /\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|gitcookies|dockercfg|dockerconfigjson|sentryclirc)|[._]netrc/,
  /\.(my|mylogin)\.cnf|\.pg_service\.conf|pgpass\.conf|\.(mongorc|mongoshrc)\.js|\.databrickscfg|\.snowsql\/config/,
  /\.(authinfo|msmtprc|fetchmailrc|smbcredentials|ftpconfig)|\.vscode\/sftp\.json|wp-config\.php/,
  /\.m2\/settings(-security)?\.xml|\.gradle\/gradle\.properties|\.bundle\/config|(key|keystore)\.properties/,
  /\.?(composer|codex)\/auth\.json|\.?huggingface\/(token|stored_tokens)|kaggle\.json|\.claude\.json|cookies\.txt/,
  // Clouds and clusters
  /([^/]*[._-])?kubeconfig(([_-][^/.]*)?(\.(ya?ml|json|conf))?)|\.vault[-_](token|pass(word)?)(\.txt)?/,
  /[^/]*\.(tfstate|tfvars)(\.json)?|\.terraformrc|terraform\.rc|credentials\.tfrc\.json/,
  /\.(s3cfg|boto|passwd-s3fs|ossutilconfig|cos\.conf)|\.?rclone\.conf|local\.settings\.json/,
  /(client_secrets?|service[-_]?account|[^/]*firebase-adminsdk)[^/]*\.json|([^/]*_)?(accesskeys?|credentials)\.csv/,
  /(?<!(templates|workflows|locales\/[\w-]+|i18n\/[\w-]+)\/)\.?(credentials|secrets)(\.(json|ya?ml|toml|ini|txt|properties))?/,
  // What was typed at a prompt, passwords included
  /\.[\w-]+_history|\.(histfile|zhistory|rhistory|dbshell)|fish_history|consolehost_history\.txt/,
);

const COPY = /(~|\.(bak|backup|old|orig|save|\d+))+$/;

/** Whether a relative path is, or is inside, a name that usually holds credentials or private state. */
export function hasSecretName(path: string, isFolder = false): boolean {
  // Some file systems ignore case, and Windows ignores trailing dots, spaces and ":stream".
  const names = path.split("/").map((name) => name.toLowerCase().replace(/:.*|[. ]+$/s, ""));
  const originals = names.map((name) => name.replace(COPY, "") || name);
  // No pattern looks at more than three names.
  const endingAt = (at: number): string => originals.slice(Math.max(0, at - 2), at + 1).join("/");
  return names.some((_, at) => PLACES.test(endingAt(at))) || (!isFolder && FILES.test(endingAt(names.length - 1)));
}
