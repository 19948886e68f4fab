/** Model-written and model-labelled, without sight of any scanner. Each sample holds exactly one made-up secret. */
export default (v) => [
  // Plain assignments in configuration
  [
    ".env.production",
    `APP_ENV=production\nDB_HOST=pg1.marlowfreight.com\nDB_USERNAME=dispatch\nDB_PASSWORD=${v.password(20)}\n`,
  ],
  ["api/.env", `PORT=8080\nJWT_SECRET=${v.hex(64)}\nJWT_EXPIRES_IN=12h\n`],
  [
    "storefront/.env",
    `MAIL_HOST=smtp.kettlebrook.co.uk\nMAIL_USERNAME=orders@kettlebrook.co.uk\nMAIL_PASSWORD="Teapot&Biscuits7"\nMAIL_ENCRYPTION=tls\n`,
  ],
  ["portal/.env.staging", `APP_NAME=Portal\nAPP_KEY=base64:${v.base64(32)}\nAPP_DEBUG=false\n`],
  [
    "config/database.yml",
    `production:\n  adapter: postgresql\n  host: db.quillhaven.io\n  username: quill\n  password: ${v.alnum(22)}\n  pool: 15\n`,
  ],
  [
    "src/main/resources/application-prod.properties",
    `spring.datasource.url=jdbc:mysql://mysql01.corp.tervanen.fi:3306/payroll\nspring.datasource.username=payroll\nspring.datasource.password=Mustikka2021!\n`,
  ],
  [
    "src/main/resources/application.yml",
    `keycloak:\n  auth-server-url: https://sso.ardentmutual.com\n  resource: claims-api\n  credentials:\n    secret: ${v.uuid()}\n`,
  ],
  [
    "Billing.Api/appsettings.Production.json",
    `{\n  "Identity": {\n    "Authority": "https://login.norvale.net",\n    "ClientId": "billing-api",\n    "ClientSecret": "${v.base64url(30)}"\n  }\n}\n`,
  ],
  [
    "deploy/docker-compose.prod.yml",
    `services:\n  db:\n    image: mariadb:11.4\n    restart: always\n    environment:\n      - MARIADB_DATABASE=bookings\n      - MARIADB_ROOT_PASSWORD=${v.alnum(16)}\n`,
  ],
  [
    "infra/prod/terraform.tfvars",
    `region         = "eu-west-1"\ninstance_class = "db.r6g.large"\ndb_master_user = "ledger"\ndb_master_pass = "${v.password(24)}"\n`,
  ],
  [
    "etc/collector.ini",
    `[warehouse]\nserver = dwh.int.brackwater.com\nuser = etl_loader\npasswd = bluecanoe88\n`,
  ],
  [
    "config/production.toml",
    `[search]\nurl = "https://search.fennelpress.com"\nmaster_key = "${v.lower(40)}"\n`,
  ],
  [
    "ansible/group_vars/edge.yml",
    `ansible_user: deploy\nansible_become: true\nansible_become_pass: R0ckyM0untain$19\n`,
  ],
  [
    "k8s/prod/orders-db.yaml",
    `apiVersion: v1\nkind: Secret\nmetadata:\n  name: orders-db\ntype: Opaque\ndata:\n  password: ${v.encode(v.password(18))}\n`,
  ],
  [
    "charts/monitoring/values-prod.yaml",
    `grafana:\n  enabled: true\n  adminUser: ops\n  adminPassword: "Dashb0ards4Ostrel"\n`,
  ],
  [
    "android/gradle.properties",
    `android.useAndroidX=true\nRELEASE_STORE_FILE=upload.jks\nRELEASE_KEY_ALIAS=upload\nRELEASE_STORE_PASSWORD=parkwise@2020\n`,
  ],
  [
    ".gitlab-ci.yml",
    `analyse:\n  stage: verify\n  variables:\n    SONAR_HOST_URL: https://sonar.halvorsenlabs.no\n    SONAR_TOKEN: ${v.hex(40)}\n  script:\n    - sonar-scanner\n`,
  ],
  [
    "worker/Dockerfile",
    `FROM python:3.12-slim\nWORKDIR /srv\nENV GEOCODER_API_KEY=${v.alnum(32)}\nCOPY . .\nCMD ["python", "-m", "worker"]\n`,
  ],

  // Plain assignments in code
  [
    "clinic/settings.py",
    `DEBUG = False\nALLOWED_HOSTS = ["app.wrenfieldhealth.com"]\nSECRET_KEY = '${v.from("abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)", 50)}'\n`,
  ],
  ["bots/announce.py", `import tweepy\n\nconsumer_secret = "${v.alnum(50)}"\nPOLL_SECONDS = 300\n`],
  [
    "server/db.js",
    `const pool = mysql.createPool({\n  host: "db2.tidewellrentals.com",\n  user: "rentals",\n  password: "Harbour#Lights52",\n  database: "rentals",\n});\n`,
  ],
  [
    "src/services/rates.ts",
    `export class RatesClient {\n  private readonly baseUrl = "https://api.corvidfx.com/v2";\n  private readonly apiKey = "${v.hex(32)}";\n}\n`,
  ],
  [
    "src/main/java/com/ostrel/auth/TokenService.java",
    `public class TokenService {\n    private static final String SIGNING_KEY = "${v.base64(48)}";\n    private static final long TTL_SECONDS = 3600;\n}\n`,
  ],
  [
    "internal/courier/client.go",
    `package courier\n\nconst (\n\tendpoint  = "https://partners.swiftmoor.com/api"\n\tauthToken = "${v.alnum(40)}"\n)\n`,
  ],
  [
    "includes/conexion.php",
    `<?php\n$servidor = "mysql.ferreteriasolano.es";\n$usuario = "solano_web";\n$clave = "Tornillo.2018";\n$con = mysqli_connect($servidor, $usuario, $clave, "tienda");\n`,
  ],
  [
    "config/environments/production.rb",
    `config.action_mailer.smtp_settings = {\n  address: "mail.quillhaven.io",\n  port: 587,\n  user_name: "notifications",\n  password: "${v.password(16)}",\n}\n`,
  ],
  [
    "firmware/gate/gate.ino",
    `#include <WiFi.h>\n\nconst char* ssid = "Brackwater-Yard";\nconst char* pass = "forkliftsonly2022";\n`,
  ],
  [
    "app/src/main/java/com/parkwise/net/RequestSigner.kt",
    `object RequestSigner {\n    private const val ALGORITHM = "HmacSHA256"\n    private const val HMAC_SECRET: String = "${v.hex(48)}"\n}\n`,
  ],
  [
    "Parkwise/Networking/Session.swift",
    `enum OAuthConfig {\n    static let redirect = "parkwise://callback"\n    static let clientSecret = "${v.alnum(43)}"\n}\n`,
  ],
  ["src/vault/cards.rs", `use aes_gcm::Aes256Gcm;\n\nconst ENCRYPTION_KEY: &[u8; 32] = b"${v.alnum(32)}";\n`],
  [
    "analysis/pull_surveys.R",
    `library(httr)\nredcap_url <- "https://redcap.wrenfieldhealth.com/api/"\ntoken <- "${v.from("0123456789ABCDEF", 32)}"\n`,
  ],
  [
    "scripts/nightly-backup.sh",
    `#!/bin/bash\nset -e\nexport PGPASSWORD='${v.password(14)}'\npg_dump -h pg1.marlowfreight.com -U backup dispatch | gzip > "/backups/$(date +%F).sql.gz"\n`,
  ],

  // Connection strings
  [
    "app.json",
    `{\n  "name": "fennel-reader",\n  "env": {\n    "DATABASE_URL": "postgres://reader:${v.alnum(24)}@pg.fennelpress.com:5432/reader"\n  }\n}\n`,
  ],
  [
    "backend/index.js",
    `mongoose\n  .connect("mongodb+srv://priya:Mango1994tree@cluster0.data.lumabasket.in/shop?retryWrites=true&w=majority")\n  .then(() => app.listen(5000));\n`,
  ],
  [
    "jobs/celeryconfig.py",
    `broker_url = "amqps://jobs:${v.base64url(18)}@mq.ardentmutual.com:5671/claims"\ntask_acks_late = True\n`,
  ],
  [
    "config/cable.yml",
    `production:\n  adapter: redis\n  url: rediss://:${v.hex(40)}@cache.quillhaven.io:6380/1\n`,
  ],
  [
    "Intranet/Web.config",
    `<connectionStrings>\n  <add name="Main" connectionString="Data Source=sql03.corp.norvale.net;Initial Catalog=Intranet;User ID=intranet_app;Password=N0rvale!Sql16;" providerName="System.Data.SqlClient" />\n</connectionStrings>\n`,
  ],
  [
    "etl/jobs/load_stock.scala",
    `val url = "jdbc:postgresql://dwh.int.brackwater.com/stock?user=spark&password=${v.alnum(18)}&ssl=true"\nval stock = spark.read.jdbc(url, "levels", new Properties())\n`,
  ],
  [
    "cmd/reports/main.go",
    `db, err := sql.Open("mysql", "reports:${v.alnum(15)}@tcp(db.swiftmoor.com:3306)/parcels?parseTime=true")\nif err != nil {\n\tlog.Fatal(err)\n}\n`,
  ],
  [
    "reporting/export.py",
    `conn = pyodbc.connect(\n    "DRIVER={ODBC Driver 18 for SQL Server};SERVER=erp.tervanen.fi;DATABASE=erp;UID=bi_read;PWD=${v.password(14)}"\n)\n`,
  ],
  [
    "notebooks/churn.py",
    `engine = create_engine("mysql+pymysql://analyst:Cricket%402019@replica.lumabasket.in/shop")\norders = pd.read_sql("select * from orders", engine)\n`,
  ],
  [
    "requirements.txt",
    `--extra-index-url https://ci-reader:${v.alnum(28)}@pypi.halvorsenlabs.no/simple\nnumpy==2.1.1\nhalvorsen-sonde==4.2.0\n`,
  ],

  // XML
  [
    ".mvn/settings.xml",
    `<servers>\n  <server>\n    <id>ostrel-releases</id>\n    <username>deployer</username>\n    <password>${v.password(17)}</password>\n  </server>\n</servers>\n`,
  ],
  [
    "conf/tomcat-users.xml",
    `<tomcat-users>\n  <role rolename="manager-gui"/>\n  <user username="jkoskinen" password="Saimaa_77lake" roles="manager-gui"/>\n</tomcat-users>\n`,
  ],
  [
    "src/main/resources/hibernate.cfg.xml",
    `<session-factory>\n  <property name="hibernate.connection.url">jdbc:oracle:thin:@ora.ardentmutual.com:1521:POL</property>\n  <property name="hibernate.connection.username">policy</property>\n  <property name="hibernate.connection.password">${v.alnum(14)}</property>\n</session-factory>\n`,
  ],
  [
    "app/src/main/res/values/strings.xml",
    `<resources>\n    <string name="app_name">Parkwise</string>\n    <string name="payments_client_secret" translatable="false">${v.hex(32)}</string>\n</resources>\n`,
  ],

  // Name and value pairs
  [
    "Notifier/App.config",
    `<appSettings>\n  <add key="SmtpHost" value="relay.norvale.net" />\n  <add key="SmtpPassword" value="Outb0x-Fjord-41" />\n</appSettings>\n`,
  ],
  [
    "k8s/prod/checkout.yaml",
    `containers:\n  - name: checkout\n    image: registry.lumabasket.in/checkout:3.8.1\n    env:\n      - name: GATEWAY_API_SECRET\n        value: "${v.alnum(36)}"\n`,
  ],
  [
    "deploy/task-definition.json",
    `"environment": [\n  { "name": "NODE_ENV", "value": "production" },\n  { "name": "SESSION_SECRET", "value": "${v.base64(32)}" }\n]\n`,
  ],
  [
    "postman/Production.postman_environment.json",
    `{\n  "name": "Production",\n  "values": [\n    {\n      "key": "api_key",\n      "value": "${v.uuid()}",\n      "enabled": true\n    }\n  ]\n}\n`,
  ],
  [
    "WEB-INF/applicationContext.xml",
    `<bean id="ldapSource" class="org.springframework.ldap.core.support.LdapContextSource">\n  <property name="url" value="ldaps://dc1.corp.ostrel.com"/>\n  <property name="userDn" value="cn=svc-portal,ou=services,dc=ostrel,dc=com"/>\n  <property name="password" value="${v.password(15)}"/>\n</bean>\n`,
  ],

  // Arguments of calls
  [
    "public_html/wp-config.php",
    `define( 'DB_NAME', 'kettle_wp' );\ndefine( 'DB_USER', 'kettle_wp' );\ndefine( 'DB_PASSWORD', '${v.password(16)}' );\ndefine( 'DB_HOST', 'sql.kettlebrook.co.uk' );\n`,
  ],
  [
    "tools/send_digest.py",
    `with smtplib.SMTP_SSL("smtp.fennelpress.com", 465) as smtp:\n    smtp.login("digest@fennelpress.com", "Inkwell&Owl23")\n    smtp.send_message(message)\n`,
  ],
  [
    "src/main/java/fi/tervanen/stock/Database.java",
    `public static Connection open() throws SQLException {\n    return DriverManager.getConnection("jdbc:mysql://mysql01.corp.tervanen.fi/stock", "stock", "${v.alnum(12)}");\n}\n`,
  ],
  [
    "Exports/FtpUploader.cs",
    `var request = (FtpWebRequest)WebRequest.Create("ftp://files.norvale.net/outbound/" + name);\nrequest.Credentials = new NetworkCredential("exports", "${v.password(13)}");\n`,
  ],
  [
    "routes/login.js",
    `const token = jwt.sign({ sub: user.id, role: user.role }, "${v.alnum(40)}", {\n  expiresIn: "7d",\n});\n`,
  ],
  [
    "netops/save_configs.py",
    `client = paramiko.SSHClient()\nclient.load_system_host_keys()\nclient.connect("core-sw1.brackwater.com", username="netadmin", password="Tr4ckside!9")\n`,
  ],
  [
    "src/main/java/com/swiftmoor/events/Producer.java",
    `Properties props = new Properties();\nprops.put("bootstrap.servers", "kafka.swiftmoor.com:9093");\nprops.put("ssl.keystore.password", "${v.alnum(20)}");\n`,
  ],
  [
    "ops/Connect-Archive.ps1",
    `$secure = ConvertTo-SecureString "Autumn@Bergen2023" -AsPlainText -Force\n$cred = New-Object PSCredential("NORVALE\\svc_archive", $secure)\nEnter-PSSession -ComputerName fs02.corp.norvale.net -Credential $cred\n`,
  ],

  // Command lines
  [
    "cron/dump-shop",
    `15 2 * * * root mysqldump -h sql.kettlebrook.co.uk -u backup -p${v.alnum(14)} shop > /var/backups/shop.sql\n`,
  ],
  [
    "Jenkinsfile",
    `stage('Push') {\n  steps {\n    sh 'docker login registry.ostrel.com -u jenkins -p ${v.alnum(24)}'\n    sh 'docker push registry.ostrel.com/portal:latest'\n  }\n}\n`,
  ],
  [
    "docs/runbooks/reindex.md",
    `Check the cluster's health before you start:\n\n    curl -u elastic:${v.alnum(20)} https://es.fennelpress.com:9200/_cluster/health\n`,
  ],
  [
    "Makefile",
    `deploy: build\n\tsshpass -p 'Seagull_Pier14' scp -r dist/ web@www1.tidewellrentals.com:/var/www/\n`,
  ],
  [
    "systemd/sonde-agent.service",
    `[Service]\nUser=sonde\nExecStart=/usr/local/bin/sonde-agent --server https://ingest.halvorsenlabs.no --token ${v.hex(48)}\nRestart=on-failure\n`,
  ],
  [
    "package.json",
    `{\n  "scripts": {\n    "build": "vite build",\n    "migrate:prod": "flyway -url=jdbc:postgresql://pg.corvidfx.com/quotes -user=migrator -password=${v.alnum(19)} migrate"\n  }\n}\n`,
  ],

  // Fallbacks of environment variables
  [
    "app/config.py",
    `class Config:\n    SECRET_KEY = os.environ.get("SECRET_KEY", "${v.hex(48)}")\n    SESSION_COOKIE_SECURE = True\n`,
  ],
  [
    "src/config/sms.js",
    `module.exports = {\n  sender: process.env.SMS_SENDER || "Tidewell",\n  apiKey: process.env.SMS_API_KEY || "${v.alnum(30)}",\n};\n`,
  ],
  [
    "src/main/resources/bootstrap.yml",
    `spring:\n  rabbitmq:\n    host: mq.ardentmutual.com\n    username: \${RABBIT_USER:claims}\n    password: \${RABBIT_PASSWORD:Cl4ims#Warren8}\n`,
  ],
  [
    "bin/sync-media",
    `#!/bin/sh\nSTORE_URL="\${STORE_URL:-https://objects.quillhaven.io}"\nSTORE_SECRET="\${STORE_SECRET:-${v.base64(30)}}"\n`,
  ],
  [
    "config/services.php",
    `'courier' => [\n    'url' => env('COURIER_URL', 'https://partners.swiftmoor.com'),\n    'token' => env('COURIER_TOKEN', '${v.uuid()}'),\n],\n`,
  ],

  // Directives with no equals sign
  ["redis/redis.conf", `bind 10.40.2.15\nport 6379\nrequirepass ${v.alnum(32)}\nappendonly yes\n`],
  [
    "db/provision/roles.sql",
    `CREATE USER 'reporting'@'10.12.%' IDENTIFIED BY 'Quart3rly!Numbers';\nGRANT SELECT ON payroll.* TO 'reporting'@'10.12.%';\n`,
  ],
  [
    "firmware/include/broker.h",
    `#define MQTT_HOST "mqtt.halvorsenlabs.no"\n#define MQTT_USER "buoy-07"\n#define MQTT_PASSWORD "${v.password(16)}"\n`,
  ],
  [
    "haproxy/haproxy.cfg",
    `listen stats\n    bind :8404\n    stats enable\n    stats uri /stats\n    stats auth ops:greyheron61\n`,
  ],
  [
    "etc/msmtprc",
    `account alerts\nhost smtp.marlowfreight.com\nport 587\nauth on\nuser alerts@marlowfreight.com\npassword ${v.alnum(16)}\n`,
  ],

  // Inside escaped strings, or on the next line
  [
    "infra/stacks/ledger.json",
    `{\n  "Type": "AWS::SecretsManager::Secret",\n  "Properties": {\n    "SecretString": "{\\"username\\":\\"ledger\\",\\"password\\":\\"${v.password(20)}\\"}"\n  }\n}\n`,
  ],
  [
    "research/positions.ipynb",
    `{\n  "cell_type": "code",\n  "source": [\n    "import requests\\n",\n    "API_KEY = \\"${v.upper(24)}\\"\\n",\n    "BASE = \\"https://api.corvidfx.com/v2\\""\n  ]\n}\n`,
  ],
  [
    "Sync/CrmLogin.cs",
    `var body = "{\\"login\\":\\"sync@norvale.net\\",\\"password\\":\\"Lighthouse*308\\"}";\nvar response = await http.PostAsync("https://crm.norvale.net/session", new StringContent(body));\n`,
  ],
  [
    "src/webhooks/verify.ts",
    `const WEBHOOK_SIGNING_SECRET =\n  "${v.hex(64)}";\n\nexport const digest = (body: Buffer) => createHmac("sha256", WEBHOOK_SIGNING_SECRET).update(body).digest();\n`,
  ],
  [
    "pillar/prod/gateway.sls",
    `gateway:\n  domain: gw.ostrel.com\n  cookie_secret: >-\n    ${v.base64(45)}\n`,
  ],

  // HTTP headers and requests
  [
    "scripts/purge-cache.sh",
    `curl -X POST https://cdn-api.fennelpress.com/v1/purge \\\n  -H "Authorization: Bearer ${v.base64url(32)}" \\\n  -d '{"all": true}'\n`,
  ],
  [
    "integrations/tracking.py",
    `response = requests.get(\n    f"https://partners.swiftmoor.com/api/parcels/{number}",\n    headers={"Accept": "application/json", "X-Api-Key": "${v.uuid()}"},\n    timeout=10,\n)\n`,
  ],
  [
    "nginx/sites/reports.conf",
    `location /reports/ {\n    proxy_pass https://bi.corp.tervanen.fi/;\n    proxy_set_header Authorization "Basic ${v.encode(`embed:${v.password(14)}`)}";\n}\n`,
  ],
  [
    "lib/api/invoices.dart",
    `final request = http.Request('GET', Uri.parse('https://books.lumabasket.in/api/invoices/'));\nrequest.headers['Authorization'] = 'Token ${v.hex(40)}';\n`,
  ],
  [
    "lib/Feeds/Tides.pm",
    `my $url = "https://data.halvorsenlabs.no/tides?station=$station&format=json&apikey=${v.lower(32)}";\nmy $res = $ua->get($url);\n`,
  ],

  // Tools' credential files
  ["docker/build/.netrc", `machine git.ostrel.com\n  login buildbot\n  password ${v.alnum(26)}\n`],
  ["ops/.pgpass", `pg1.marlowfreight.com:5432:dispatch:replicator:${v.password(18)}\n`],
  [".npmrc", `@corvid:registry=https://npm.corvidfx.com/\n//npm.corvidfx.com/:_authToken=${v.uuid()}\n`],
  [
    "ci/.docker/config.json",
    `{\n  "auths": {\n    "registry.lumabasket.in": {\n      "auth": "${v.encode(`pusher:${v.alnum(20)}`)}"\n    }\n  }\n}\n`,
  ],
  [
    ".vscode/sftp.json",
    `{\n  "host": "ftp.ferreteriasolano.es",\n  "protocol": "sftp",\n  "username": "solano",\n  "password": "Martillo_Azul9",\n  "uploadOnSave": true\n}\n`,
  ],

  // Services' known formats
  [
    "deploy/.aws/credentials",
    `[default]\naws_access_key_id = ${"AK" + "IA"}${v.from("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)}\naws_secret_access_key = ${v.base64(30)}\n`,
  ],
  ["tools/changelog.mjs", `const octokit = new Octokit({ auth: "${"gh" + "p_"}${v.alnum(36)}" });\n`],
  [
    "scripts/mirror.sh",
    `git clone --mirror https://oauth2:${"gl" + "pat-"}${v.alnum(20)}@gitlab.ostrel.com/platform/portal.git\n`,
  ],
  ["app/services/charges.rb", `require "stripe"\n\nStripe.api_key = "${"sk_" + "live_"}51${v.alnum(97)}"\n`],
  [
    "oncall/notify.py",
    `slack = WebClient("${"xo" + "xb-"}${v.digits(12)}-${v.digits(13)}-${v.alnum(24)}")\nslack.chat_postMessage(channel="#oncall", text=summary)\n`,
  ],
  [
    "monitoring/alertmanager.yml",
    `receivers:\n  - name: platform\n    slack_configs:\n      - channel: "#alerts"\n        api_url: https://hooks.${"slack.com"}/services/T${v.upper(10)}/B${v.upper(10)}/${v.alnum(24)}\n`,
  ],
  [
    "functions/welcome.js",
    `const mail = require("@sendgrid/mail");\nmail.setApiKey("${"S" + "G."}${v.base64url(16)}.${v.base64url(32)}");\n`,
  ],
  [
    "assistant/summarise.py",
    `from openai import OpenAI\n\nclient = OpenAI(api_key="${"sk-" + "proj-"}${v.base64url(55)}${"T3Blb" + "kFJ"}${v.base64url(55)}")\n`,
  ],
  [
    "bot/main.go",
    `bot, err := tgbotapi.NewBotAPI("6${v.digits(9)}:AA${v.alnum(33)}")\nif err != nil {\n\tlog.Panic(err)\n}\n`,
  ],
  [
    "certs/signing.pem",
    `-----BEGIN EC ${"PRIVATE"} KEY-----\nMHcCAQEEI${v.from("ABCDEFGHIJKLMNOP", 1)}${v.alnum(42)}oAoGCCqGSM49\nAwEHoUQDQgAE${v.base64(39)}\n${v.base64(25)}\n-----END EC ${"PRIVATE"} KEY-----\n`,
  ],
];
