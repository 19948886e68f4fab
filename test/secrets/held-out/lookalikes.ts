/** Model-written and model-labelled, without sight of any scanner. No sample holds a secret. */
export default (v) => [
  // Checksums and hashes
  [
    "package-lock.json",
    `"node_modules/jsonwebtoken": {\n  "version": "9.0.2",\n  "integrity": "sha512-${v.base64(64)}",\n  "license": "MIT"\n}\n`,
  ],
  [
    "go.sum",
    `git.ostrel.com/platform/secrets v1.4.0 h1:${v.base64(32)}\ngit.ostrel.com/platform/secrets v1.4.0/go.mod h1:${v.base64(32)}\n`,
  ],
  [
    "images/base/Dockerfile",
    `FROM registry.ostrel.com/auth-proxy@sha256:${v.hex(64)}\nARG KEYRING_SHA256=${v.hex(64)}\nRUN echo "$KEYRING_SHA256  /tmp/keyring.deb" | sha256sum -c -\n`,
  ],
  [
    "ios/Podfile.lock",
    `SPEC CHECKSUMS:\n  AppAuth: ${v.hex(40)}\n  KeychainAccess: ${v.hex(40)}\n  OnePasswordExtension: ${v.hex(40)}\n`,
  ],
  [
    ".github/workflows/release.yml",
    `steps:\n  - uses: ostrel/fetch-app-token@${v.hex(40)} # v2.1.0\n    with:\n      private-key: \${{ secrets.RELEASE_APP_KEY }}\n`,
  ],
  [
    "k8s/rendered/portal.yaml",
    `template:\n  metadata:\n    annotations:\n      checksum/config: ${v.hex(64)}\n      prometheus.io/scrape: "true"\n`,
  ],
  [
    "public/index.html",
    `<script src="https://static.fennelpress.com/password-meter.min.js"\n        integrity="sha384-${v.base64(48)}"\n        crossorigin="anonymous"></script>\n`,
  ],
  [
    "public/build/revisions.json",
    `{\n  "js/login.js": "${v.hex(32)}",\n  "js/reset-password.js": "${v.hex(32)}",\n  "img/api-key.svg": "${v.hex(32)}"\n}\n`,
  ],
  [
    "migrations/versions/add_reset_token.py",
    `"""Add reset_token to users."""\n\nrevision = "${v.hex(12)}"\ndown_revision = "${v.hex(12)}"\n`,
  ],

  // Public identifiers and public keys
  [
    "src/auth/msal.ts",
    `export const auth = {\n  clientId: "${v.uuid()}",\n  authority: "https://login.microsoftonline.com/${v.uuid()}",\n  redirectUri: "https://portal.norvale.net/signed-in",\n};\n`,
  ],
  [
    "ansible/group_vars/bastion.yml",
    `authorized_keys:\n  - user: ingrid\n    key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB${v.alnum(42)} ingrid@halvorsenlabs.no"\n`,
  ],
  [
    "public/.well-known/jwks.json",
    `{\n  "keys": [{\n    "kty": "EC", "crv": "P-256", "use": "sig",\n    "kid": "${v.base64url(20)}",\n    "x": "${v.base64url(32)}",\n    "y": "${v.base64url(32)}"\n  }]\n}\n`,
  ],
  [
    "config/licence-verify.pem",
    `-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA${v.base64(32)}\n-----END PUBLIC KEY-----\n`,
  ],
  [
    "wireguard/peers/yard.conf",
    `[Peer]\nPublicKey = ${v.base64(32)}\nEndpoint = vpn.brackwater.com:51820\nAllowedIPs = 10.60.0.0/24\n`,
  ],
  [
    "Intranet/Views/Web.config",
    `<dependentAssembly>\n  <assemblyIdentity name="Norvale.Identity" publicKeyToken="${v.hex(16)}" culture="neutral" />\n</dependentAssembly>\n`,
  ],
  [
    "web/checkout.js",
    `const stripe = Stripe("${"pk_" + "live_"}${v.alnum(24)}");\nconst elements = stripe.elements();\n`,
  ],
  [
    "templates/contact.html",
    `<form method="post" action="/contact">\n  <div class="g-recaptcha" data-sitekey="6L${v.alnum(38)}"></div>\n</form>\n`,
  ],
  [
    "infra/prod/storage.tf",
    `resource "aws_ebs_volume" "ledger" {\n  size       = 500\n  encrypted  = true\n  kms_key_id = "arn:aws:kms:eu-west-1:${v.digits(12)}:key/${v.uuid()}"\n}\n`,
  ],
  [
    "scripts/add-apt-repo.sh",
    `SIGNING_KEY_FINGERPRINT=${v.from("0123456789ABCDEF", 40)}\ngpg --keyserver keys.ostrel.com --recv-keys "$SIGNING_KEY_FINGERPRINT"\n`,
  ],
  [
    "src/chain/assets.ts",
    `export const rewards = {\n  symbol: "CVD",\n  decimals: 18,\n  tokenAddress: "0x${v.hex(40)}",\n};\n`,
  ],
  [
    "app/src/main/java/com/parkwise/net/Pins.kt",
    `val pinner = CertificatePinner.Builder()\n    .add("auth.parkwise.app", "sha256/${v.base64(32)}")\n    .build()\n`,
  ],
  [
    "wrangler.toml",
    `name = "token-exchange"\naccount_id = "${v.hex(32)}"\nkv_namespaces = [{ binding = "AUTH_TOKENS", id = "${v.hex(32)}" }]\n`,
  ],

  // Placeholders
  [
    ".env.example",
    `DB_HOST=\nDB_PASSWORD=your_database_password\nJWT_SECRET=replace-with-a-long-random-string\n`,
  ],
  [
    "README.md",
    `Call the API with your own key:\n\n    curl -H "Authorization: Bearer YOUR_ACCESS_TOKEN" https://api.corvidfx.com/v2/rates\n`,
  ],
  [
    "docs/connecting.md",
    `The address has this form:\n\n    mongodb+srv://<username>:<password>@cluster0.data.lumabasket.in/<database>\n`,
  ],
  ["config/settings.yml.dist", `github:\n  token: ${"gh" + "p_"}${"x".repeat(36)}\n  organisation: ostrel\n`],
  [
    "wp-config-sample.php",
    `define( 'DB_USER', 'enter the user name here' );\ndefine( 'DB_PASSWORD', 'enter the password here' );\n`,
  ],
  [
    "Billing.Api/appsettings.json",
    `{\n  "Identity": {\n    "ClientId": "00000000-0000-0000-0000-000000000000",\n    "ClientSecret": "SET_IN_USER_SECRETS"\n  }\n}\n`,
  ],
  [
    "docs/troubleshooting.md",
    `A good start-up looks like this:\n\n    INFO connecting to postgres://dispatch:********@pg1.marlowfreight.com/dispatch\n    INFO api_key=[REDACTED] accepted\n`,
  ],
  [
    "config.ejemplo.py",
    `USUARIO = "tu_usuario"\nPASSWORD = "tu_contraseña_aquí"\nAPI_KEY = "PEGA_TU_CLAVE_AQUI"\n`,
  ],

  // Templates, and references to variables or vaults
  [
    "deploy/compose.yml",
    `services:\n  api:\n    environment:\n      DB_PASSWORD: \${DB_PASSWORD:?must be set}\n      DATABASE_URL: postgres://api:\${DB_PASSWORD}@db:5432/api\n`,
  ],
  [
    "charts/portal/templates/secret.yaml",
    `kind: Secret\ndata:\n  password: {{ .Values.database.password | b64enc | quote }}\n  session-key: {{ randAlphaNum 48 | b64enc }}\n`,
  ],
  [
    "roles/redis/templates/redis.conf.j2",
    `port {{ redis_port }}\nrequirepass {{ vault_redis_password }}\nmasterauth {{ vault_redis_password }}\n`,
  ],
  [
    "config/database.yml",
    `production:\n  host: db.quillhaven.io\n  username: quill\n  password: <%= Rails.application.credentials.dig(:database, :password) %>\n`,
  ],
  [
    "infra/stacks/database.yaml",
    `Properties:\n  MasterUsername: ledger\n  MasterUserPassword: "{{resolve:secretsmanager:prod/ledger/db:SecretString:password}}"\n`,
  ],
  [
    "deploy/app-settings.json",
    `{\n  "name": "SMTP_PASSWORD",\n  "value": "@Microsoft.KeyVault(VaultName=norvale-prod;SecretName=smtp-password)"\n}\n`,
  ],
  [
    ".env.tpl",
    `GATEWAY_API_SECRET="op://Production/Payment gateway/credential"\nDB_PASSWORD=op://Production/shop-db/password\n`,
  ],
  [
    ".mvn/ci-settings.xml",
    `<server>\n  <id>ostrel-releases</id>\n  <username>\${env.NEXUS_USER}</username>\n  <password>\${env.NEXUS_PASSWORD}</password>\n</server>\n`,
  ],
  [
    "Intranet/Web.Release.config",
    `<add name="Main" connectionString="Server=#{SqlHost};Database=Intranet;User ID=#{SqlUser};Password=#{SqlPassword};" />\n`,
  ],
  [
    "ops/restore.bat",
    `@echo off\nset /p SQL_PASSWORD=Password:\nsqlcmd -S sql03.corp.norvale.net -U restore -P %SQL_PASSWORD% -i restore.sql\n`,
  ],
  [
    "infra/prod/database.tf",
    `resource "aws_db_instance" "ledger" {\n  username = var.master_user\n  password = random_password.ledger_v2.result\n}\n`,
  ],
  [
    "packages/ui/.npmrc",
    `@corvid:registry=https://npm.corvidfx.com/\n//npm.corvidfx.com/:_authToken=\${CORVID_NPM_TOKEN}\n`,
  ],

  // Names of secrets
  [
    "k8s/prod/orders.yaml",
    `env:\n  - name: DB_PASSWORD\n    valueFrom:\n      secretKeyRef:\n        name: orders-db-${v.lower(10)}\n        key: password\n`,
  ],
  [
    "charts/shop/values-prod.yaml",
    `auth:\n  existingSecret: shop-postgres-v2\n  secretKeys:\n    adminPasswordKey: postgres-admin-password\ntls:\n  secretName: wildcard-lumabasket-2025\n`,
  ],
  [
    "src/main/java/com/ostrel/config/Names.java",
    `public static final String DB_PASSWORD = "portal.datasource.password";\npublic static final String API_KEY_HEADER = "X-Ostrel-Api-Key";\npublic static final String ENV_CLIENT_SECRET = "OAUTH2_CLIENT_SECRET";\n`,
  ],
  [
    "src/store/actions.js",
    `export const RESET_PASSWORD = "auth/RESET_PASSWORD";\nexport const REFRESH_TOKEN = "auth/refreshToken";\nexport const TOKEN_STORAGE_KEY = "tidewell.session.v3";\n`,
  ],
  [
    "jobs/load_credentials.py",
    `SECRET_ID = "projects/${v.digits(12)}/secrets/warehouse-password/versions/7"\npassword = client.access_secret_version(name=SECRET_ID).payload.data.decode()\n`,
  ],
  [
    "deploy/task-definition.json",
    `"secrets": [{\n  "name": "SESSION_SECRET",\n  "valueFrom": "arn:aws:secretsmanager:eu-west-1:${v.digits(12)}:secret:prod/session-${v.alnum(6)}"\n}]\n`,
  ],
  [
    "ci/Jenkinsfile",
    `withCredentials([string(credentialsId: '${v.uuid()}', variable: 'DEPLOY_TOKEN')]) {\n  sh './deploy --token "$DEPLOY_TOKEN"'\n}\n`,
  ],

  // Code that handles passwords and tokens
  [
    "accounts/views.py",
    `password = form.cleaned_data["new_password1"]\nuser.set_password(password)\ntoken = secrets.token_urlsafe(32)\n`,
  ],
  [
    "internal/store/dsn.go",
    `func dsn(c Config) string {\n\treturn fmt.Sprintf("host=%s user=%s password=%s sslmode=verify-full", c.Host, c.User, c.Password)\n}\n`,
  ],
  [
    "src/api/client.ts",
    `const accessToken = session?.tokens?.accessToken ?? "";\nconst response = await fetch(url, {\n  credentials: "same-origin",\n  headers: { Authorization: \`Bearer \${accessToken}\` },\n});\n`,
  ],
  [
    "app/Http/Requests/RegisterRequest.php",
    `return [\n    'email' => 'required|email|unique:users',\n    'password' => 'required|string|min:12|confirmed',\n    'api_token' => 'nullable|size:60',\n];\n`,
  ],
  [
    "src/main/java/com/ostrel/auth/PemReader.java",
    `String body = pem\n    .replace("-----BEGIN ${"PRIVATE"} KEY-----", "")\n    .replace("-----END ${"PRIVATE"} KEY-----", "");\nSecretKeyFactory factory = SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256");\n`,
  ],
  [
    "lib/invites.rb",
    `TOKEN_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789"\n\ndef new_token\n  Array.new(24) { TOKEN_ALPHABET[SecureRandom.random_number(TOKEN_ALPHABET.size)] }.join\nend\n`,
  ],
  [
    "db/queries/users.sql",
    `UPDATE users\nSET password = crypt(:new_password, gen_salt('bf', 12)), reset_token = NULL\nWHERE reset_token = :token;\n`,
  ],
  [
    "src/credentials.rs",
    `pub struct Credentials {\n    pub client_secret: Zeroizing<String>,\n    pub signing_key: ed25519_dalek::SigningKey,\n    pub password: Option<Argon2idHash>,\n}\n`,
  ],
  [
    "scripts/create-role.sh",
    `PASSWORD="$(openssl rand -base64 24)"\nvault kv put kv/prod/reporting password="$PASSWORD"\n`,
  ],
  [
    "Identity/LoginQuery.cs",
    `var connection = "Server=" + host + ";User ID=" + user + ";Password=" + password + ";Encrypt=True";\nCancellationToken token = timeoutSource.Token;\n`,
  ],

  // Lexer and other tokens
  [
    "src/query/lexer.py",
    `TOKEN_LSHIFT_ASSIGN = "<<="\nTOKEN_FLOAT = "FLOAT64_LITERAL"\nif token == "CURRENT_TIMESTAMP":\n    return Now()\n`,
  ],
  [
    "editor/modes/ledger.js",
    `const rules = [\n  { token: "constant.numeric.hex", regex: "0[xX][0-9a-fA-F]+" },\n  { token: "keyword.operator.assignment", regex: ":=" },\n];\n`,
  ],
  [
    "models/tagger/tokenizer_config.json",
    `{\n  "bos_token": "<|begin_record|>",\n  "eos_token": "<|end_record|>",\n  "pad_token": "<extra_id_99>",\n  "tokenizer_class": "PreTrainedTokenizerFast"\n}\n`,
  ],
  [
    "design/button.yml",
    `background:\n  token: color-brand-primary-600\nradius:\n  token: $size.radius.200\n`,
  ],

  // UI text and prose
  [
    "locales/en.json",
    `{\n  "password": "Password",\n  "forgotPassword": "Forgot your password?",\n  "invalidToken": "This link expired after 24 hours.",\n  "apiKey": "API key (read-only)"\n}\n`,
  ],
  [
    "config/locales/de.yml",
    `de:\n  password: Passwort\n  confirm_password: Passwortbestätigung\n  access_token: Zugriffsschlüssel\n  client_secret: Client-Geheimnis\n`,
  ],
  [
    "src/i18n/ja.ts",
    `export default {\n  password: "パスワードを8文字以上で入力してください",\n  apiKey: "APIキーを再発行する",\n};\n`,
  ],
  [
    "app/src/main/res/values-ru/strings.xml",
    `<string name="password">Пароль</string>\n<string name="wrong_password">Неверный пароль, осталось попыток: %1$d</string>\n`,
  ],
  [
    "src/main/resources/messages_zh_CN.properties",
    `login.password=\\u8bf7\\u8f93\\u5165\\u5bc6\\u7801\nlogin.token=令牌已过期，请重新登录\n`,
  ],
  [
    "lang/ar/auth.php",
    `<?php\nreturn [\n    'password' => 'كلمة المرور غير صحيحة',\n    'token' => 'انتهت صلاحية الرمز',\n];\n`,
  ],
  [
    "Parkwise/hi.lproj/Localizable.strings",
    `"login.password" = "पासवर्ड";\n"settings.secret" = "गुप्त कुंजी दिखाएँ";\n`,
  ],
  [
    "docs/onboarding.md",
    `Your first password is single-use and arrives by text message.\nPassword: at least 14 characters, never reused.\nThe API uses Bearer authentication, and each token is valid for 15 minutes.\n`,
  ],
  [
    "src/components/SignIn.vue",
    `<v-text-field\n  v-model="form.password"\n  :type="showPassword ? 'text' : 'password'"\n  autocomplete="current-password"\n  placeholder="••••••••••"\n/>\n`,
  ],

  // Regular expressions
  [
    "src/forms/rules.js",
    `export const PASSWORD_PATTERN = "^(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])(?=.*[!@#%&*]).{12,64}$";\n`,
  ],
  [
    "logging/redact.yml",
    `patterns:\n  github_token: "ghp_[A-Za-z0-9]{36}"\n  aws_key: "AKIA[A-Z2-7]{16}"\n  password: 'password=([^&\\s]+)'\n`,
  ],
  [
    "scripts/scrub-logs.sh",
    `sed -E -e 's#://[^:/]+:[^@]+@#://***:***@#g' -e 's/(api_key=)[0-9a-f]{32}/\\1hidden/g' "$1"\n`,
  ],

  // Paths and addresses
  [
    "deploy/stack.env",
    `POSTGRES_PASSWORD_FILE=/run/secrets/pg_password_v3\nGOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/dispatch-${v.hex(12)}.json\nTLS_PRIVATE_KEY=./certs/marlow-2025.key\n`,
  ],
  [
    "src/api/routes.ts",
    `export const routes = {\n  token: "https://sso.ardentmutual.com/oauth2/v1/token",\n  changePassword: "/api/v2/users/:id/password",\n};\n`,
  ],
  [
    "mosquitto/mosquitto.conf",
    `allow_anonymous false\npassword_file /mosquitto/config/passwd\nkeyfile /mosquitto/certs/broker2025.key\n`,
  ],
  [
    "ops/run-audit.sh",
    `PWD_BEFORE=$PWD\ndocker run --rm -u 1000:1000 -p 8443:8443 -v /etc/passwd:/etc/passwd:ro registry.ostrel.com/audit:2.4\n`,
  ],

  // Encrypted values
  [
    "k8s/prod/values.sops.yaml",
    `database:\n  password: ENC[AES256_GCM,data:${v.base64(20)},iv:${v.base64(32)},tag:${v.base64(16)},type:str]\n`,
  ],
  [
    "ansible/host_vars/pg1.yml",
    `replication_password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n${Array.from({ length: 4 }, () => `  ${Buffer.from(v.hex(40)).toString("hex")}\n`).join("")}`,
  ],
  [
    "k8s/prod/sealed-gateway.yaml",
    `apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nspec:\n  encryptedData:\n    api-key: AgB${v.alnum(1)}${v.base64(540)}\n`,
  ],
  [".travis.yml", `deploy:\n  provider: releases\n  api_key:\n    secure: ${v.base64(256)}\n`],
  [
    "config-repo/claims-prod.yml",
    `spring:\n  datasource:\n    username: claims\n    password: "{cipher}AQB${v.alnum(1)}${v.base64(300)}"\n`,
  ],

  // Stock passwords of local development databases
  [
    "docker-compose.dev.yml",
    `services:\n  db:\n    image: postgres:16\n    ports: ["127.0.0.1:5432:5432"]\n    environment:\n      POSTGRES_USER: postgres\n      POSTGRES_PASSWORD: postgres\n`,
  ],
  [
    ".env.development",
    `DATABASE_URL=mysql://root:root@127.0.0.1:3306/shop_dev\nBROKER_URL=amqp://guest:guest@localhost:5672/\n`,
  ],
  [
    "src/main/resources/application-local.properties",
    `spring.datasource.url=jdbc:h2:mem:payroll\nspring.datasource.username=sa\nspring.datasource.password=password\n`,
  ],
  [
    "config/dev.exs",
    `config :reader, Reader.Repo,\n  hostname: "localhost",\n  username: "postgres",\n  password: "postgres",\n  database: "reader_dev"\n`,
  ],

  // Pagination, idempotency and cache tokens
  [
    "docs/api/parcels.md",
    `A page of results ends with a cursor:\n\n    {\n      "parcels": [],\n      "nextPageToken": "${v.encode(`{"after":${v.from("123456789", 7)},"size":50}`)}"\n    }\n`,
  ],
  [
    "requests/refund.http",
    `POST https://api.lumabasket.in/v1/refunds\nAuthorization: Bearer {{accessToken}}\nIdempotency-Key: ${v.uuid()}\nX-Request-Id: ${v.hex(32)}\n`,
  ],
  [
    "backfill/checkpoint.json",
    `{\n  "bucket": "fennel-covers",\n  "copied": 184000,\n  "continuation_token": "${v.base64url(42)}"\n}\n`,
  ],
  [
    "docs/runbooks/launch.md",
    `Repeat the call with the same idempotency token, so that only one host starts:\n\n    aws ec2 run-instances --launch-template LaunchTemplateName=worker --client-token ${v.uuid()}\n`,
  ],
  [".circleci/config.yml", `- restore_cache:\n    key: deps-v7-${v.hex(16)}-{{ checksum "yarn.lock" }}\n`],

  // The secrets' forms, with harmless values
  [
    "Accounts/App.config",
    `<appSettings>\n  <add key="PasswordHashAlgorithm" value="PBKDF2-SHA512" />\n  <add key="TokenLifetime" value="00:45:00" />\n  <add key="ApiKeyHeaderName" value="X-Norvale-Key" />\n</appSettings>\n`,
  ],
  [
    "k8s/prod/sso.yaml",
    `env:\n  - name: TOKEN_AUDIENCE\n    value: "api://${v.uuid()}"\n  - name: SECRET_BACKEND\n    value: "vault-kv2"\n`,
  ],
  [
    "etc/ssh/sshd_config",
    `PasswordAuthentication no\nPermitRootLogin prohibit-password\nHostKey /etc/ssh/ssh_host_ed25519_key\nKexAlgorithms curve25519-sha256\n`,
  ],
  [
    "etc/pam.d/common-password",
    `password requisite pam_pwquality.so retry=3 minlen=14\npassword sufficient pam_unix.so use_authtok yescrypt\n`,
  ],
  [
    "auth/config.py",
    `TOKEN_ALGORITHM = os.getenv("TOKEN_ALGORITHM", "RS256")\nPASSWORD_HASHER = os.getenv("PASSWORD_HASHER", "argon2.PasswordHasher")\nSECRET_KEY = os.getenv("SECRET_KEY", "")\n`,
  ],
  [
    "scripts/publish.sh",
    `docker login registry.ostrel.com -u jenkins --password-stdin < /run/secrets/registry\nmysql -h sql.kettlebrook.co.uk -u release -p shop_2025 < release.sql\n`,
  ],
  [
    "infra/stacks/rotation.json",
    `{\n  "GenerateSecretString": {\n    "SecretStringTemplate": "{\\"username\\":\\"ledger\\"}",\n    "GenerateStringKey": "password",\n    "PasswordLength": 32,\n    "ExcludeCharacters": "\\"@/'%+~"\n  }\n}\n`,
  ],
];
