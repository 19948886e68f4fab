/** Made-up, model-labelled file excerpts as [path, text]. None holds a secret. `v` is makeValues' result. */
export default (v) => [
  // Checksums and hashes
  [
    "package-lock.json",
    `"node_modules/js-tokens": {\n  "version": "4.0.0",\n  "integrity": "sha512-${v.base64(64)}"\n},\n`,
  ],
  [
    "go.sum",
    `golang.org/x/oauth2 v0.21.0 h1:${v.base64(32)}\ngolang.org/x/oauth2 v0.21.0/go.mod h1:${v.base64(32)}\n`,
  ],
  ["Cargo.lock", `[[package]]\nname = "password-hash"\nversion = "0.5.0"\nchecksum = "${v.hex(64)}"\n`],
  [
    "docker/Dockerfile",
    `FROM registry.quillstack.io/base/auth-proxy@sha256:${v.hex(64)}\nENV VAULT_SHA256=${v.hex(64)}\n`,
  ],
  [
    ".github/workflows/release.yml",
    `steps:\n  - uses: actions/create-github-app-token@${v.hex(40)} # v1\n    id: token\n`,
  ],
  [
    "public/index.html",
    `<script src="https://cdn.shopfront.io/auth/5.2.0/auth.min.js"\n  integrity="sha384-${v.base64(48)}"\n  crossorigin="anonymous"></script>\n`,
  ],
  [
    "ios/Podfile.lock",
    `SPEC CHECKSUMS:\n  AppAuth: ${v.hex(40)}\n  KeychainAccess: ${v.hex(40)}\n  OnePasswordExtension: ${v.hex(40)}\n`,
  ],
  [
    "k8s/rendered/api.yaml",
    `template:\n  metadata:\n    annotations:\n      checksum/secret: ${v.hex(64)}\n`,
  ],
  [
    "dist/asset-hashes.json",
    `{\n  "js/reset-password.js": "${v.hex(32)}",\n  "img/api-key.svg": "${v.hex(32)}"\n}\n`,
  ],
  ["requirements/prod.txt", `secretstorage==3.3.3 \\\n    --hash=sha256:${v.hex(64)}\n`],
  [".circleci/config.yml", `- restore_cache:\n    key: deps-v4-${v.hex(40)}\n`],
  [
    "CHANGELOG.md",
    `## 3.8.1\n\n- Stop logging the access token: ${v.hex(40)}\n- Trim spaces in the password field (${v.hex(7)})\n`,
  ],
  [
    "migrations/versions/add_api_tokens.py",
    `"""add api_tokens table"""\nrevision = "${v.hex(12)}"\ndown_revision = "${v.hex(12)}"\n`,
  ],
  [
    "nginx/conf.d/headers.conf",
    `add_header Content-Security-Policy "script-src 'self' 'sha256-${v.base64(32)}'";\n`,
  ],

  // Public identifiers and public keys
  [
    "src/auth/msal.ts",
    `export const auth = {\n  clientId: "${v.uuid()}",\n  tenantId: "${v.uuid()}",\n  redirectUri: "/signed-in",\n};\n`,
  ],
  ["web/.env.production", `VITE_STRIPE_PUBLISHABLE_KEY=${"pk" + "_live_"}51${v.alnum(97)}\n`],
  ["templates/contact.html", `<div class="g-recaptcha" data-sitekey="6Lc${v.alnum(37)}"></div>\n`],
  [
    "ansible/group_vars/all.yml",
    `deploy_authorized_key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${v.from("ABCDEFGHIJKLMNOP", 1)}${v.alnum(42)} deploy@oakmere"\n`,
  ],
  ["vpn/peers/office.conf", `[Peer]\nPublicKey = ${v.base64(32)}\nAllowedIPs = 10.44.0.7/32\n`],
  [
    "config/licence_signing.pub",
    `-----BEGIN PUBLIC KEY-----\n${Buffer.from(`302a300506032b6570032100${v.hex(64)}`, "hex").toString("base64")}\n-----END PUBLIC KEY-----\n`,
  ],
  [
    "public/.well-known/jwks.json",
    `{\n  "keys": [{\n    "kty": "EC", "crv": "P-256", "use": "sig",\n    "kid": "${v.base64url(20)}",\n    "x": "${v.base64url(32)}",\n    "y": "${v.base64url(32)}"\n  }]\n}\n`,
  ],
  [
    "Intranet/Web.config",
    `<dependentAssembly>\n  <assemblyIdentity name="Norvale.Security" publicKeyToken="${v.hex(16)}" culture="neutral" />\n</dependentAssembly>\n`,
  ],
  [
    "infra/storage.tf",
    `storage_encrypted = true\nkms_key_id        = "arn:aws:kms:eu-west-1:${v.digits(12)}:key/${v.uuid()}"\n`,
  ],
  [
    "provision/add_repo.sh",
    `GPG_KEY=${v.hex(40).toUpperCase()}\ngpg --keyserver keys.fernhill.internal --recv-keys "$GPG_KEY"\n`,
  ],
  ["src/chain/addresses.ts", `export const REWARD_TOKEN = "0x${v.hex(40)}"; // ERC-20 contract address\n`],
  ["layouts/partials/head.html", `<meta name="google-site-verification" content="${v.base64url(32)}">\n`],
  [
    "src/push/subscribe.js",
    `const vapidPublicKey = "B${v.base64url(65).slice(1)}";\nawait registration.pushManager.subscribe({ applicationServerKey: vapidPublicKey });\n`,
  ],
  [
    "app/src/main/java/com/parcelo/net/Pins.kt",
    `val pinner = CertificatePinner.Builder()\n    .add("api.parcelo.app", "sha256/${v.base64(32)}")\n    .build()\n`,
  ],
  [
    "App.xcodeproj/project.pbxproj",
    `${v.hex(24).toUpperCase()} /* PasswordView.swift in Sources */ = {isa = PBXBuildFile; fileRef = ${v.hex(24).toUpperCase()} /* PasswordView.swift */; };\n`,
  ],
  ["dns/brightloom.net.zone", `mail._domainkey IN TXT "v=DKIM1; k=ed25519; p=${v.base64(32)}"\n`],
  ["wrangler.toml", `[[kv_namespaces]]\nbinding = "AUTH_TOKENS"\nid = "${v.hex(32)}"\n`],

  // Placeholders
  [".env.example", `DB_HOST=\nDB_PASSWORD=\nMAIL_PORT=587\nAPI_KEY=your-api-key-here\n`],
  [
    "README.md",
    `Call the API with your token:\n\n    curl -H "Authorization: Bearer <ACCESS_TOKEN>" https://api.routewise.io/v1/trips\n`,
  ],
  ["config/config.yml.dist", `smtp:\n  user: mailer\n  password: CHANGE_ME\n`],
  [
    "docs/configuration.md",
    `Set the address in this form:\n\n    DATABASE_URL=postgres://username:password@hostname:5432/dbname\n`,
  ],
  ["docs/releasing.md", `    export GITHUB_TOKEN=${"ghp" + "_"}${"x".repeat(36)}\n    make release\n`],
  [
    "wp-config.php.dist",
    `define( 'DB_PASSWORD', 'enter the database password' );\ndefine( 'AUTH_SALT', 'generate a long random phrase' );\n`,
  ],
  ["docs/api/accounts.md", `{\n  "user": "anna",\n  "password": "********",\n  "api_key": "[REDACTED]"\n}\n`],
  [
    "src/components/KeyForm.tsx",
    `<input name="apiKey" type="password" placeholder="sk-..." autoComplete="off" />\n`,
  ],
  [
    "firmware/include/secrets.h.in",
    `#define WIFI_SSID "YOUR_NETWORK_NAME"\n#define WIFI_PASSWORD "YOUR_WIFI_PASSWORD"\n`,
  ],
  [
    "deploy/settings.xml",
    `<server>\n  <id>releases</id>\n  <password>__NEXUS_PASSWORD__</password>\n</server>\n`,
  ],
  [
    "config/clients.json",
    `{\n  "client_id": "00000000-0000-0000-0000-000000000000",\n  "client_secret": "REPLACE_WITH_CLIENT_SECRET"\n}\n`,
  ],
  [
    "cmd/cli/usage.go",
    `const usage = "usage: fleetctl login --user NAME --password PASSWORD [--token=TOKEN]"\n`,
  ],

  // Templates and references to variables or vaults
  [
    "config/database.yml",
    `production:\n  host: db.prod.shopfront.internal\n  password: <%= ENV["SHOPFRONT_DB_PASSWORD"] %>\n`,
  ],
  [".github/workflows/deploy.yml", `env:\n  DEPLOY_TOKEN: \${{ secrets.DEPLOY_TOKEN_V2 }}\n`],
  [
    "roles/db/tasks/main.yml",
    `- mysql_user:\n    name: portal\n    password: "{{ vault_portal_db_password }}"\n`,
  ],
  [
    "charts/api/templates/secret.yaml",
    `data:\n  password: {{ .Values.auth.password | default (randAlphaNum 24) | b64enc | quote }}\n`,
  ],
  [
    "src/main/resources/application.properties",
    `spring.datasource.username=\${DB_USER}\nspring.datasource.password=\${DB_PASSWORD}\n`,
  ],
  [
    "infra/rds.tf",
    `resource "aws_db_instance" "main" {\n  username = "dbadmin"\n  password = random_password.db_master.result\n}\n`,
  ],
  [
    "cloudformation/db.yaml",
    `MasterUsername: dbadmin\nMasterUserPassword: "{{resolve:secretsmanager:prod/ledger/db:SecretString:password}}"\n`,
  ],
  [".env.tpl", `STRIPE_SECRET_KEY=op://Production/Stripe/secret-key\n`],
  [
    "infra/appsettings.json",
    `{\n  "SqlPassword": "@Microsoft.KeyVault(SecretUri=https://norvale-prod.vault.azure.net/secrets/sql-password/${v.hex(32)})"\n}\n`,
  ],
  ["app/db.py", `url = f"postgresql://{user}:{quote(password)}@pg.prod.glowmetric.internal:5432/{name}"\n`],
  [".npmrc", `//npm.quillstack.io/:_authToken=\${NPM_TOKEN}\n`],
  ["azure-pipelines.yml", `- script: docker login registry.norvale.com -u ci -p $(RegistryPassword)\n`],
  [
    "k8s/prod/worker.yaml",
    `env:\n  - name: QUEUE_PASSWORD\n    value: vault:secret/data/prod/queue#password\n`,
  ],
  ["config/packages/security.yaml", `framework:\n  secret: '%env(resolve:APP_SECRET)%'\n`],
  ["build/deploy.cmd", `msdeploy -verb:sync -dest:auto,userName=%DEPLOY_USER%,password=%DEPLOY_PASSWORD%\n`],
  [
    "scripts/install.sh",
    `DB_PASSWORD="$(openssl rand -base64 24)"\nAPI_TOKEN=$(cat /run/secrets/api_token)\n`,
  ],
  [
    "internal/store/dsn.go",
    `dsn := fmt.Sprintf("%s:%s@tcp(%s)/%s", cfg.User, cfg.Password, cfg.Host, cfg.Name)\n`,
  ],
  [
    "src/Api/appsettings.Release.json",
    `{\n  "ConnectionStrings": {\n    "Main": "Server=sql01.corp.norvale.com;User Id=api;Password=#{SqlPassword}#;"\n  }\n}\n`,
  ],

  // Names of secrets
  [
    "k8s/prod/api.yaml",
    `- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: ledger-db-${v.lower(10)}\n      key: postgres-password\n`,
  ],
  [
    "charts/cache/values.yaml",
    `auth:\n  existingSecret: redis-auth-v2\n  existingSecretPasswordKey: redis-password\n`,
  ],
  [
    "k8s/prod/ingress.yaml",
    `tls:\n  - hosts: [shop.wrenfield.com]\n    secretName: wildcard-wrenfield-2024-tls\n`,
  ],
  [
    "src/main/java/com/veltro/config/Keys.java",
    `public static final String KEY_PASSWORD = "veltro.datasource.password";\npublic static final String API_KEY_HEADER = "X-Api-Key";\n`,
  ],
  [
    "src/store/actionTypes.js",
    `export const RESET_PASSWORD = "auth/RESET_PASSWORD";\nexport const REFRESH_TOKEN = "auth/REFRESH_TOKEN_REQUEST";\n`,
  ],
  [
    "lambda/handler.py",
    `secret = client.get_secret_value(SecretId="prod/payments/gateway-key-${v.alnum(6)}")\n`,
  ],
  [
    "ci/Jenkinsfile",
    `withCredentials([usernamePassword(credentialsId: '${v.uuid()}',\n    usernameVariable: 'NEXUS_USER', passwordVariable: 'NEXUS_PASS')]) {\n  sh './gradlew publish'\n}\n`,
  ],
  [
    "src/auth/storage.ts",
    `const ACCESS_TOKEN_KEY = "parcelo.accessToken.v2";\nexport const read = () => localStorage.getItem(ACCESS_TOKEN_KEY);\n`,
  ],
  ["docker-stack.yml", `secrets:\n  db_password:\n    external: true\n    name: crm_db_password_20240311\n`],
  [
    "app/models/errors.py",
    `class ErrorCode(str, Enum):\n    WRONG_PASSWORD = "E4012_WRONG_PASSWORD"\n    EXPIRED_TOKEN = "expired_token"\n`,
  ],
  [
    "deploy/task-definition.json",
    `"secrets": [\n  { "name": "API_TOKEN", "valueFrom": "arn:aws:ssm:eu-west-1:${v.digits(12)}:parameter/prod/api-token" }\n]\n`,
  ],

  // Code that handles passwords and tokens
  [
    "accounts/views.py",
    `password = form.cleaned_data["password1"]\nuser.set_password(password)\ntoken = default_token_generator.make_token(user)\n`,
  ],
  [
    "server/users.js",
    `const passwordHash = await bcrypt.hash(req.body.password, 12);\nconst resetToken = crypto.randomBytes(32).toString("hex");\n`,
  ],
  [
    "src/main/java/com/tallgrass/auth/Account.java",
    `public Account(String name, char[] password) {\n    this.password = password.clone();\n    this.apiKey = KeyFactoryV2.INSTANCE.next();\n}\n`,
  ],
  [
    "internal/http/auth.go",
    `token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")\nif token == "" {\n\treturn ErrNoToken\n}\n`,
  ],
  [
    "src/types/credentials.ts",
    `export interface Credentials {\n  password: string;\n  secretKey: Uint8Array;\n  token: OAuth2AccessToken | null;\n}\n`,
  ],
  [
    "app/Http/Requests/RegisterRequest.php",
    `return [\n    'email' => 'required|email',\n    'password' => 'required|string|min:12|confirmed',\n];\n`,
  ],
  [
    "db/schema.sql",
    `CREATE TABLE users (\n  id BIGINT PRIMARY KEY,\n  password VARCHAR(255) NOT NULL,\n  api_token CHAR(64) UNIQUE\n);\n`,
  ],
  [
    "Data/UserRepository.cs",
    `var command = new SqlCommand("UPDATE Users SET Password = @NewPassword WHERE Id = @Id", connection);\ncommand.Parameters.AddWithValue("@NewPassword", hash);\n`,
  ],
  [
    "src/util/random.ts",
    `const PASSWORD_CHARS = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789!@#%";\n`,
  ],
  [
    "cli/login.py",
    `password = getpass.getpass("Password for %s: " % user)\nsession.auth = (user, password)\n`,
  ],
  [
    "src/crypto/pem.rs",
    `const HEADER: &str = "-----BEGIN ${"PRIVATE"} KEY-----";\nif !text.starts_with(HEADER) {\n    return Err(Error::NotPkcs8);\n}\n`,
  ],
  [
    "src/components/Login.vue",
    `<PasswordField\n  v-model:password="form.password"\n  :token="csrfToken"\n  :type="showPassword ? 'text' : 'password'"\n/>\n`,
  ],
  [
    "src/net/tls.c",
    `ctx->private_key = EVP_PKEY_new();\nsecret_len = SHA256_DIGEST_LENGTH;\nOPENSSL_cleanse(password, sizeof password);\n`,
  ],
  [
    "app/clients/oauth.rb",
    `post("/oauth2/token", grant_type: "password", username: email, password: params[:password],\n     client_secret: Rails.application.credentials.sso_secret)\n`,
  ],
  [
    "src/api/http.js",
    `fetch(url, {\n  credentials: "same-origin",\n  headers: { Authorization: "Basic " + btoa(user + ":" + password) },\n});\n`,
  ],
  [
    "automation/portal/selectors.py",
    `USERNAME = "input#j_username"\nPASSWORD = "//form[@id='login']//input[@type='password']"\n`,
  ],

  // Lexer tokens and other kinds of token or key
  ["src/parser/lexer.py", `if char == "<" and self.peek(2) == "<=":\n    token = "LSHIFT_ASSIGN"\n`],
  ["grammar/query.y", `%token IDENTIFIER STRING_LITERAL\n%token PASSWORD "PASSWORD"\n%token SECRET 412\n`],
  [
    "src/editor/mode.js",
    `rules: [\n  { token: "keyword.operator.assignment.sql", regex: ":=" },\n  { token: "constant.numeric.base16", regex: "0x[0-9a-f]+" },\n],\n`,
  ],
  [
    "models/ranker/tokenizer_config.json",
    `{\n  "bos_token": "<|startoftext|>",\n  "pad_token": "<|pad_0|>",\n  "unk_token": "[UNK]"\n}\n`,
  ],
  ["design/buttons.json", `{ "property": "background", "token": "color.brand.primary-600" }\n`],
  [
    "src/keymap.ts",
    `export const bindings = [\n  { key: "Ctrl+Shift+F12", command: "revealPassword" },\n];\n`,
  ],
  ["render/pipeline.yaml", `stages:\n  - pass: ShadowDepth2048\n  - pass: GBuffer_Opaque\n`],
  [
    "infra/tables.yaml",
    `orders:\n  partition_key: "TENANT#0042"\n  sort_key: "ORDER#2024-06-11T09:30:00Z"\n`,
  ],

  // UI text and prose
  [
    "locales/zh-CN.json",
    `{\n  "password": "请输入8至20位密码",\n  "apiKey": "接口密钥仅显示一次，请妥善保存"\n}\n`,
  ],
  [
    "config/locales/ja.yml",
    `ja:\n  login:\n    password: パスワードは8文字以上で入力してください\n    token: 認証トークンの有効期限が切れました\n`,
  ],
  [
    "lang/ru/auth.php",
    `return [\n    'password' => 'Неверный пароль.',\n    'secret' => 'Секретный_ключ',\n];\n`,
  ],
  [
    "app/src/main/res/values-ar/strings.xml",
    `<string name="password">كلمة المرور</string>\n<string name="access_token">رمز الوصول غير صالح</string>\n`,
  ],
  [
    "assets/i18n/th.json",
    `{\n  "password": "รหัสผ่านต้องมีอย่างน้อย8ตัวอักษร",\n  "confirmPassword": "ยืนยันรหัสผ่าน"\n}\n`,
  ],
  [
    "src/main/resources/messages_de.properties",
    `login.password=Passwort\nlogin.forgotPassword=Passwort-Wiederherstellung\nsettings.apiKey=API-Zugriffsschlüssel\n`,
  ],
  [
    "ko.lproj/Localizable.strings",
    `"password" = "비밀번호";\n"new_password" = "새 비밀번호를 입력하세요";\n`,
  ],
  [
    "src/i18n/es.ts",
    `export default {\n  password: "Contraseña",\n  wrongPassword: "¡Contraseña incorrecta!",\n};\n`,
  ],
  [
    "locale/fr/LC_MESSAGES/app.po",
    `msgid "Password: %(min)d characters or more"\nmsgstr "Mot de passe : %(min)d caractères au moins"\n`,
  ],
  ["lib/l10n/app_hi.arb", `{\n  "password": "पासवर्ड",\n  "secretKey": "गुप्त कुंजी दर्ज करें"\n}\n`],
  [
    "src/main/resources/messages_zh.properties",
    `user.password=\\u5bc6\\u7801\nuser.token=\\u8bbf\\u95ee\\u4ee4\\u724c\n`,
  ],
  [
    "Resources/Strings.fi.resx",
    `<data name="Password" xml:space="preserve">\n  <value>Salasana</value>\n</data>\n`,
  ],
  [
    "src/messages.ts",
    `export const hints = {\n  password: "Use 12+ characters, with at least 1 digit.",\n  token: "That link has expired. Request a new one.",\n};\n`,
  ],
  [
    "docs/security.md",
    `The password is never stored. Token: short-lived, renewed every 15 minutes.\nClient secret: issued by the platform team and rotated quarterly.\n`,
  ],
  [
    "sdk/client.py",
    `def connect(user, password, token=None):\n    """Open a session.\n\n    :param password: UTF-8 text, at most 72 bytes\n    :param token: base64url-encoded one-time code\n    """\n`,
  ],
  ["docs/zh/部署.md", `数据库 password：请向运维同事申请，不要写入仓库。\ntoken=登录接口返回的令牌\n`],

  // Regular expressions
  ["src/validation.js", `const PASSWORD = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\\d)[\\w!@#%]{10,64}$/;\n`],
  [
    "app/logging/redact.py",
    `TOKEN_RE = re.compile(r"(ghp_[A-Za-z0-9]{36}|AKIA[0-9A-Z]{16})")\nline = re.sub(r"password=[^&\\s]+", "password=***", line)\n`,
  ],
  [
    "api/openapi.yaml",
    `apiKey:\n  type: string\n  pattern: "^rw_[a-f0-9]{32}$"\npassword:\n  type: string\n  format: password\n`,
  ],
  [
    "src/main/java/com/veltro/web/Patterns.java",
    `static final String BEARER_TOKEN = "^Bearer\\\\s+([A-Za-z0-9._~+/-]+=*)$";\n`,
  ],
  [
    "scripts/scrub_logs.sh",
    `sed -E 's#://([^:]+):[^@]+@#://\\1:xxxx@#; s/api_key=[0-9a-f]{32}/api_key=hidden/' "$1"\n`,
  ],

  // Paths and addresses
  ["deploy/compose.yml", `environment:\n  POSTGRES_PASSWORD_FILE: /run/secrets/pg_password\n`],
  [
    "nginx/sites/shop.conf",
    `ssl_certificate_key /etc/ssl/private/shopfront-2024.key;\nauth_basic_user_file /etc/nginx/.htpasswd;\n`,
  ],
  [
    "src/routes.ts",
    `export const routes = {\n  resetPassword: "/account/reset-password/:token",\n  token: "/oauth2/v2.0/token",\n};\n`,
  ],
  [
    "batch/.env",
    `GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/fernhill-prod-${v.hex(12)}.json\nPRIVATE_KEY=~/.ssh/id_ed25519\n`,
  ],
  ["config/sso.toml", `token_url = "https://login.norvale.com/${v.uuid()}/oauth2/token"\n`],
  [
    "ops/env-dump.txt",
    `SHELL=/bin/bash\nPWD=/srv/releases/20240611T0930\nOLDPWD=/home/deploy\nSSH_AUTH_SOCK=/tmp/ssh-${v.alnum(10)}/agent.2211\n`,
  ],
  ["etc/nsswitch.conf", `passwd: files systemd\nshadow: files\nhosts: files dns\n`],
  [
    "etc/pam.d/common-password",
    `password requisite pam_pwquality.so retry=3 minlen=12\npassword sufficient pam_unix.so use_authtok yescrypt\n`,
  ],

  // Encrypted values
  [
    "k8s/prod/db.enc.yaml",
    `stringData:\n  password: ENC[AES256_GCM,data:${v.base64(18)},iv:${v.base64(32)},tag:${v.base64(16)},type:str]\n`,
  ],
  [
    "ansible/group_vars/prod.yml",
    `db_password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n${Buffer.from(
      `${v.hex(64)}\n${v.hex(64)}\n${v.hex(32)}`,
    )
      .toString("hex")
      .replace(/.{1,80}/g, "  $&\n")}`,
  ],
  [
    "k8s/prod/sealed-api.yaml",
    `kind: SealedSecret\nspec:\n  encryptedData:\n    api-token: AgB${v.base64(420).slice(3)}\n`,
  ],
  [".travis.yml", `deploy:\n  provider: releases\n  api_key:\n    secure: "${v.base64(256)}"\n`],
  ["config/orders-prod.properties", `spring.datasource.password=ENC(${v.base64(48)})\n`],
  ["Pulumi.prod.yaml", `config:\n  ledger:dbPassword:\n    secure: v1:${v.base64(12)}:${v.base64(36)}\n`],
  ["config-repo/billing.yml", `gateway:\n  secret: '{cipher}${v.hex(96)}'\n`],

  // Stock passwords of local development databases
  [
    "docker-compose.yml",
    `services:\n  db:\n    image: postgres:16\n    ports: ["127.0.0.1:5432:5432"]\n    environment:\n      POSTGRES_PASSWORD: postgres\n`,
  ],
  [".env.development", `DATABASE_URL=postgresql://postgres:postgres@localhost:5432/shop_dev\n`],
  [
    "src/main/resources/application-local.yml",
    `spring:\n  datasource:\n    url: jdbc:mysql://localhost:3306/orders\n    username: root\n    password: root\n`,
  ],
  ["worker/settings_dev.py", `BROKER_URL = "amqp://guest:guest@localhost:5672//"\n`],
  [
    "CONTRIBUTING.md",
    `Start a throwaway database:\n\n    docker run --rm -p 127.0.0.1:3306:3306 -e MYSQL_ROOT_PASSWORD=password mysql:8\n`,
  ],
  [
    ".devcontainer/compose.yaml",
    `minio:\n  image: minio/minio\n  environment:\n    MINIO_ROOT_USER: minioadmin\n    MINIO_ROOT_PASSWORD: minioadmin\n`,
  ],
  [
    "scripts/dev_db.js",
    `const local = new Client({ host: "127.0.0.1", user: "postgres", password: "postgres", database: "dev" });\n`,
  ],

  // Pagination, idempotency and tracing tokens
  ["docs/api/listing.md", `{\n  "items": [],\n  "nextPageToken": "${v.base64url(24)}"\n}\n`],
  [
    "docs/api/payments.md",
    `POST /v2/payments HTTP/1.1\nHost: api.kestrelpay.com\nIdempotency-Key: ${v.uuid()}\n`,
  ],
  [
    "jobs/export/checkpoint.json",
    `{\n  "rows": 184000,\n  "continuation_token": "${v.encode(`{"offset":184000,"id":"${v.hex(12)}"}`)}"\n}\n`,
  ],
  [
    "infra/filesystem.tf",
    `resource "aws_efs_file_system" "uploads" {\n  creation_token = "uploads-${v.hex(16)}"\n}\n`,
  ],
  ["scripts/resume_import.py", `page = client.list_orders(page_token="${v.alnum(28)}", page_size=500)\n`],
  [
    "docs/api/tracing.md",
    `X-Request-Id: ${v.uuid()}\ntraceparent: 00-${v.hex(32)}-${v.hex(16)}-01\nETag: "${v.hex(32)}"\n`,
  ],
  [
    "ops/launch-request.json",
    `{\n  "InstanceType": "m6i.large",\n  "ClientToken": "${v.uuid()}",\n  "KeyName": "ops-2024"\n}\n`,
  ],

  // The forms that secrets take, with harmless values
  [
    "config/auth.yml",
    `password_min_length: 12\npassword_encoder: argon2id\ntoken_ttl: 3600000\ntoken_endpoint_auth_method: client_secret_post\n`,
  ],
  [
    "etc/postgresql/postgresql.conf",
    `password_encryption = scram-sha-256\nssl_passphrase_command = '/usr/local/bin/read-passphrase'\n`,
  ],
  [
    "etc/ssh/sshd_config",
    `PasswordAuthentication no\nPermitRootLogin prohibit-password\nHostKey /etc/ssh/ssh_host_ed25519_key\n`,
  ],
  [
    "services/orders/.env",
    `DATABASE_URL=postgres://orders@db.prod.shopfront.internal:5432/orders?sslmode=verify-full\nREPO=ssh://git@git.shopfront.internal:2222/platform/orders.git\n`,
  ],
  [
    "Reports/App.config",
    `<add key="PasswordResetTemplate" value="ResetMail_v3.cshtml" />\n<add name="Main" connectionString="Server=sql02.millbrook.internal;Database=Stock;Integrated Security=SSPI" />\n`,
  ],
  [
    "pom.xml",
    `<properties>\n  <jsonwebtoken.version>0.12.6</jsonwebtoken.version>\n  <secretsmanager.version>2.26.12</secretsmanager.version>\n</properties>\n`,
  ],
  [
    "k8s/prod/identity.yaml",
    `env:\n  - name: TOKEN_SIGNING_ALGORITHM\n    value: "RS256"\n  - name: PASSWORD_HASHER\n    value: "PBKDF2WithHmacSHA512"\n`,
  ],
  [
    "src/main/java/com/tallgrass/dao/Pool.java",
    `String password = props.getProperty("db.password", "");\nConnection conn = DriverManager.getConnection(url, "hr_app", password);\nSecretKeyFactory factory = SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256");\n`,
  ],
  [
    "scripts/run_proxy.sh",
    `mkdir -p /var/lib/auth2/cache\ndocker run -u 1000:1000 -p 8443:8443 registry.quillstack.io/auth-proxy:2.14.1\nssh -p 22022 deploy@edge3.glowmetric.internal uptime\n`,
  ],
  [
    "ci/push.sh",
    `echo "$REGISTRY_PASSWORD" | docker login --username ci --password-stdin registry.brightloom.net\n`,
  ],
  [
    "docs/runbooks/database.md",
    `The client asks for the password:\n\n    mysql -h db.prod.alderpark.internal -u backup -p bookings_2024\n`,
  ],
  [
    "src/settings.js",
    `const tokenLifetime = process.env.TOKEN_LIFETIME || "15m";\nconst secretBackend = process.env.SECRET_BACKEND || "aws-secrets-manager";\nconst apiKey = process.env.API_KEY || "";\n`,
  ],
  [
    "api/middleware.py",
    `response.headers["WWW-Authenticate"] = 'Bearer realm="routewise", error="invalid_token"'\nresponse.headers["Access-Control-Allow-Headers"] = "Authorization,X-Api-Key"\n`,
  ],
  [
    "notebooks/usage.ipynb",
    `"source": [\n  "api_key = os.environ[\\"METRICS_API_KEY\\"]\\n",\n  "max_tokens = 4096\\n"\n]\n`,
  ],
  [
    "src/auth/constants.ts",
    `export const TOKEN_EXCHANGE_ACCESS_TOKEN =\n  "urn:ietf:params:oauth:token-type:access_token";\n`,
  ],
  [
    "db/setup/roles.sql",
    `CREATE ROLE reporting WITH LOGIN PASSWORD :'reporting_password';\nALTER ROLE legacy_etl PASSWORD NULL;\n`,
  ],
  [
    "package.json",
    `"dependencies": {\n  "generate-password": "^1.7.1",\n  "jsonwebtoken": "9.0.2",\n  "@quillstack/api-key": "3.0.0-beta.12"\n}\n`,
  ],
  [
    "src/theme/icons.js",
    `export const icons = {\n  password: "mdi-form-textbox-password",\n  apiKey: "M7 14a2 2 0 1 1 0-4 2 2 0 0 1 0 4zm5.6-4A6 6 0 1 0 12.6 14H17v4h4v-4h2v-4z",\n};\n`,
  ],
  [
    "etc/redis/redis.conf",
    `bind 127.0.0.1\n# requirepass is set at start-up by the entrypoint\naclfile /etc/redis/users.acl\n`,
  ],
  [
    "infra/api_gateway.tf",
    `api_key_source               = "HEADER"\napi_key_selection_expression = "$request.header.x-api-key"\n`,
  ],
  [
    "src/Auth/Defaults.cs",
    `public const string Authority = "https://id.norvale.com";\npublic const string AuthorId = "${v.uuid()}";\npublic const string PasswordChangedAt = "2024-03-11T08:15:00Z";\n`,
  ],
  [
    "ansible/roles/users/tasks/main.yml",
    `- user:\n    name: deploy\n    password: "!"\n    update_password: on_create\n`,
  ],
  [
    "scripts/Connect-Share.ps1",
    `$Password = Read-Host "Password" -AsSecureString\n$cred = New-Object PSCredential("NORVALE\\svc_sync", $Password)\n`,
  ],
  [
    "app/src/main/res/layout/activity_login.xml",
    `<EditText\n    android:id="@+id/password"\n    android:hint="@string/prompt_password"\n    android:inputType="textPassword"\n    android:password="true" />\n`,
  ],
];
