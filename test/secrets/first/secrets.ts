/** Made-up, model-labelled file excerpts as [path, text]. Each holds exactly one secret. `v` is makeValues' result. */
export default (v) => [
  // Plain assignments in configuration files
  [
    "config/database.yml",
    `production:\n  adapter: postgresql\n  host: db.prod.shopfront.internal\n  username: shopfront\n  password: ${v.password(18)}\n  pool: 20\n`,
  ],
  [
    ".env",
    `APP_ENV=production\nDB_HOST=mysql-01.harborlane.internal\nDB_USERNAME=portal\nDB_PASSWORD=${v.alnum(20)}\n`,
  ],
  [".env.production", `NODE_ENV=production\nPORT=8080\nJWT_SECRET=${v.hex(64)}\nJWT_EXPIRES_IN=12h\n`],
  [
    "backend/.env",
    `MAIL_HOST=smtp.brightloom.net\nMAIL_PORT=587\nMAIL_USER=noreply@brightloom.net\nMAIL_PASS="Brightloom#2022"\n`,
  ],
  [
    "src/main/resources/application-prod.properties",
    `spring.datasource.url=jdbc:mysql://orders-db.kestrelpay.internal:3306/orders\nspring.datasource.username=orders_rw\nspring.datasource.password=Kestrel@Orders19\n`,
  ],
  [
    "src/main/resources/application.yml",
    `spring:\n  security:\n    oauth2:\n      client:\n        registration:\n          sso:\n            client-id: billing-web\n            client-secret: ${v.uuid()}\n`,
  ],
  [
    "deploy/docker-compose.prod.yml",
    `services:\n  db:\n    image: mariadb:11.4\n    restart: always\n    environment:\n      - MARIADB_ROOT_PASSWORD=${v.alnum(16)}\n      - MARIADB_DATABASE=crm\n`,
  ],
  [
    "config/production.json",
    `{\n  "geocoder": {\n    "endpoint": "https://geo.routewise.io/v2",\n    "apiKey": "${v.alnum(32)}",\n    "timeoutMs": 4000\n  }\n}\n`,
  ],
  [
    "etc/grafana/grafana.ini",
    `[security]\nadmin_user = ops\nadmin_password = gr33nTeaKettle!\ncookie_secure = true\n`,
  ],
  [
    "config/settings.toml",
    `[storage]\nendpoint = "https://objects.fernhill.internal"\nbucket = "invoices"\nsecret_key = "${v.base64(30)}"\n`,
  ],
  [
    "infra/prod/terraform.tfvars",
    `region            = "eu-central-1"\ninstance_class    = "db.r6g.large"\nmaster_username   = "dbadmin"\nmaster_password   = "${v.password(24)}"\n`,
  ],
  [
    "ansible/inventory/production.ini",
    `[web]\nweb1.oakmere.internal ansible_user=deploy ansible_ssh_pass=Oakmere2021$\nweb2.oakmere.internal ansible_user=deploy\n`,
  ],
  [
    "charts/broker/values-prod.yaml",
    `replicaCount: 3\nauth:\n  username: events\n  erlangCookie: ${v.upper(32)}\n`,
  ],
  [
    "k8s/prod/db-secret.yaml",
    `apiVersion: v1\nkind: Secret\nmetadata:\n  name: ledger-db\ntype: Opaque\ndata:\n  password: ${v.encode(v.password(16))}\n`,
  ],
  [
    "android/gradle.properties",
    `org.gradle.jvmargs=-Xmx2048m\nRELEASE_STORE_FILE=trailmate.jks\nRELEASE_KEY_ALIAS=upload\nRELEASE_STORE_PASSWORD=marmalade1987\n`,
  ],
  ["config/secrets.yml", `production:\n  secret_key_base: ${v.hex(128)}\n`],
  [
    "services/api/Dockerfile",
    `FROM python:3.12-slim\nWORKDIR /app\nENV WAREHOUSE_API_TOKEN=${v.lower(40)}\nCOPY . .\n`,
  ],
  [
    ".gitlab-ci.yml",
    `publish:\n  stage: deploy\n  variables:\n    FTP_HOST: ftp.lindenbooks.net\n    FTP_USER: webmaster\n    FTP_PASSWORD: "L1nden_b00ks"\n  script: ./ci/upload.sh\n`,
  ],
  ["site/.env", `APP_NAME=Tidewater\nAPP_ENV=production\nAPP_KEY=base64:${v.base64(32)}\nAPP_DEBUG=false\n`],
  [
    "src/Portal/appsettings.Production.json",
    `{\n  "Jwt": {\n    "Issuer": "https://id.norvale.com",\n    "Audience": "portal",\n    "Key": "${v.alnum(48)}"\n  }\n}\n`,
  ],
  [
    "etc/wireguard/wg0.conf",
    `[Interface]\nAddress = 10.44.0.1/24\nListenPort = 51820\nPrivateKey = ${v.base64(32)}\n`,
  ],
  [
    "deploy/systemd/reports.service",
    `[Service]\nUser=reports\nEnvironment="LDAP_BIND_PW=${v.alnum(14)}"\nExecStart=/opt/reports/bin/server\n`,
  ],
  [
    "serverless.yml",
    `provider:\n  name: aws\n  runtime: nodejs20.x\n  environment:\n    SMS_SENDER: Parcelo\n    SMS_AUTH_TOKEN: ${v.hex(32)}\n`,
  ],
  [
    "admin/src/main/resources/application-prod.yml",
    `spring:\n  redis:\n    # 生产环境缓存\n    host: redis.prod.yunqiao.internal\n    port: 6379\n    password: Yq@redis8862 # 密码\n`,
  ],
  [
    "firmware/overlay/etc/wpa_supplicant.conf",
    `network={\n    ssid="Millbrook-Warehouse"\n    psk="forklift-sunday-41"\n    key_mgmt=WPA-PSK\n}\n`,
  ],
  [
    "docs/onboarding.md",
    `## Back office\n\nSign in at https://admin.copperleaf.io with the shared account.\n\n- Username: support\n- Password: C0pperLeaf!77\n`,
  ],

  // Plain assignments in code
  [
    "storefront/settings.py",
    `DEBUG = False\nSECRET_KEY = '${v.from("abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)", 50)}'\nALLOWED_HOSTS = ['shop.wrenfield.com']\n`,
  ],
  [
    "scripts/send_report.py",
    `sender = "reports@halcyonfreight.com"\npwd = "Truckstop44"\nrecipients = load_recipients()\n`,
  ],
  [
    "src/services/rates.js",
    `const BASE_URL = "https://api.fxbridge.io/v1";\nconst API_KEY = "${v.hex(32)}";\n\nexport async function latest(currency) {\n`,
  ],
  [
    "server/db.ts",
    `export const pool = new Pool({\n  host: "pg.prod.quillstack.internal",\n  user: "app",\n  password: "${v.password(16)}",\n  max: 10,\n});\n`,
  ],
  [
    "src/main/java/com/veltro/pay/GatewayClient.java",
    `public class GatewayClient {\n    private static final String MERCHANT_ID = "${v.digits(10)}";\n    private static final String APP_SECRET = "${v.hex(32)}";\n`,
  ],
  ["internal/auth/jwt.go", `package auth\n\nvar signingKey = []byte("${v.alnum(40)}")\n`],
  [
    "includes/connect.php",
    `<?php\n$db_host = "mysql.alderpark.net";\n$db_user = "alder_web";\n$db_pass = "tigerlily_09";\n$db_name = "bookings";\n`,
  ],
  [
    "config/environments/production.rb",
    `config.action_mailer.smtp_settings = {\n  address: "smtp.pinecrest.io",\n  user_name: "mailer",\n  :password => '${v.alnum(22)}',\n  authentication: :plain\n}\n`,
  ],
  [
    "Services/CrmClient.cs",
    `private const string ClientId = "${v.uuid()}";\nprivate const string ClientSecret = "${v.base64(32)}";\n`,
  ],
  [
    "app/src/main/java/com/trailmate/net/Backend.kt",
    `object Backend {\n    const val URL = "https://api.trailmate.app/"\n    const val SERVICE_TOKEN: String = "${v.base64url(32)}"\n}\n`,
  ],
  [
    "Sources/Networking/Signer.swift",
    `struct Signer {\n    private let hmacSecret = "${v.hex(48)}"\n    let clock: Clock\n}\n`,
  ],
  [
    "src/ingest/client.rs",
    `const INGEST_URL: &str = "https://ingest.glowmetric.io";\nconst ACCESS_TOKEN: &str = "${v.alnum(36)}";\n`,
  ],
  [
    "firmware/main/config.h",
    `#define MQTT_HOST "mqtt.fieldsense.io"\n#define MQTT_USER "gateway"\n#define MQTT_PASSWORD "s0ilProbe2020"\n`,
  ],
  [
    "ops/backup.sh",
    `#!/bin/bash\nset -e\nexport RESTIC_REPOSITORY=sftp:backup@vault2.oakmere.internal:/srv/restic\nexport RESTIC_PASSWORD='${v.password(28)}'\nrestic backup /var/www\n`,
  ],
  [
    "scripts/Sync-Users.ps1",
    `$AdminUser = "NORVALE\\svc_sync"\n$AdminPassword = "Herbst2023!Nv"\n$Server = "dc01.corp.norvale.com"\n`,
  ],
  ["app/__init__.py", `app = Flask(__name__)\napp.config["SECRET_KEY"] = "${v.hex(48)}"\ndb.init_app(app)\n`],
  [
    "lib/api/billing.dart",
    `class BillingApi {\n  static const _baseUrl = 'https://billing.parcelo.app';\n  static const _apiSecret = '${v.uuid()}';\n}\n`,
  ],
  [
    "config/prod.exs",
    `config :beacon, BeaconWeb.Endpoint,\n  url: [host: "beacon.tallgrass.io", port: 443],\n  secret_key_base: "${v.base64(48)}"\n`,
  ],
  [
    "server/routes/admin.js",
    `router.post("/login", (req, res) => {\n  if (req.body.user === "owner" && req.body.password === "Biscuit&Gravy58") {\n    req.session.admin = true;\n  }\n`,
  ],
  [
    "jobs/sync_inventory.py",
    `# old login, keep until the migration is done\n# ERP_PASSWORD = "${v.password(14)}"\nERP_PASSWORD = os.environ["ERP_PASSWORD"]\n`,
  ],

  // Connection strings
  [
    "api/.env",
    `PORT=4000\nDATABASE_URL=postgres://ledger:${v.alnum(24)}@db.prod.kestrelpay.internal:5432/ledger\n`,
  ],
  [
    "src/db/connect.js",
    `mongoose.connect(\n  "mongodb+srv://marta:Lisbon1994@main.data.recipehive.io/recipes?retryWrites=true&w=majority",\n);\n`,
  ],
  [
    "worker/celeryconfig.py",
    `broker_url = "amqps://worker:${v.alnum(20)}@mq.prod.fernhill.internal:5671/jobs"\ntask_acks_late = True\n`,
  ],
  [
    "config/cable.yml",
    `production:\n  adapter: redis\n  url: rediss://:${v.hex(40)}@cache.pinecrest.internal:6380/1\n`,
  ],
  [
    "src/Payroll/appsettings.json",
    `{\n  "ConnectionStrings": {\n    "Default": "Server=sql01.corp.norvale.com;Database=Payroll;User Id=payroll_app;Password=${v.password(15)};Encrypt=True"\n  }\n}\n`,
  ],
  [
    "conf/application.conf",
    `db.default.driver = org.postgresql.Driver\ndb.default.url = "jdbc:postgresql://pg.tallgrass.internal/claims?user=claims&password=${v.alnum(18)}&ssl=true"\n`,
  ],
  [
    "cmd/server/main.go",
    `db, err := sql.Open("mysql", "fleet:Fl33t_2019@tcp(mysql.prod.routewise.internal:3306)/fleet?parseTime=true")\nif err != nil {\n\tlog.Fatal(err)\n}\n`,
  ],
  [
    "alembic.ini",
    `[alembic]\nscript_location = migrations\nsqlalchemy.url = mysql+pymysql://analytics:${encodeURIComponent(v.password(16))}@dw.wrenfield.internal/analytics\n`,
  ],
  [
    "etl/load_orders.py",
    `conn = psycopg2.connect("host=dw.halcyonfreight.internal dbname=dw user=etl password=${v.lower(16)} sslmode=require")\n`,
  ],
  [
    "reports/monthly.R",
    `con <- odbcDriverConnect("Driver={SQL Server};Server=fin-sql.alderpark.internal;Database=Finance;Uid=reporter;Pwd=Quarterly#4;")\n`,
  ],
  [
    "functions/local.settings.json",
    `{\n  "Values": {\n    "ScanStorage": "DefaultEndpointsProtocol=https;AccountName=norvalescansprod;AccountKey=${v.base64(64)};EndpointSuffix=core.windows.net"\n  }\n}\n`,
  ],
  [
    "deploy/bootstrap.sh",
    `cd /opt\ngit clone https://deploy:${v.alnum(20)}@git.brightloom.net/platform/site.git\n`,
  ],
  [
    "requirements.txt",
    `--extra-index-url https://ci:${v.base64url(24)}@pypi.quillstack.internal/simple\nrequests==2.32.3\nquillstack-core==4.1.0\n`,
  ],
  [".env.prod", `APP_ENV=prod\nMAILER_DSN=smtp://versand:Apfelbaum73@mail.kranzwerk.de:587\n`],
  [
    "batch/nightly_close.sh",
    `sqlplus -s billing/B1lling_0ra@//ora-prod.veltro.internal:1521/BILL @close_day.sql\n`,
  ],
  [
    "monitor/cameras.yaml",
    `cameras:\n  loading_dock:\n    source: rtsp://viewer:dockCam5521@cam-04.millbrook.internal:554/stream1\n    fps: 5\n`,
  ],
  [
    "src/Cache/CacheFactory.cs",
    `var redis = ConnectionMultiplexer.Connect("cache.prod.norvale.internal:6380,password=${v.base64(32)},ssl=True,abortConnect=False");\n`,
  ],
  [
    "public/feeds/import.php",
    `$url = 'https://partners.stockline.io/export/products.csv?account=alderpark&api_key=${v.hex(40)}';\n$rows = file($url);\n`,
  ],

  // XML
  [
    ".mvn/settings.xml",
    `<server>\n  <id>veltro-releases</id>\n  <username>deployer</username>\n  <password>${v.password(16)}</password>\n</server>\n`,
  ],
  [
    "Intranet/Web.config",
    `<appSettings>\n  <add key="SmtpHost" value="relay.corp.norvale.com" />\n  <add key="SmtpPassword" value="Mailr00m!2018" />\n</appSettings>\n`,
  ],
  [
    "conf/tomcat-users.xml",
    `<tomcat-users>\n  <user username="release" password="${v.alnum(14)}" roles="manager-script"/>\n</tomcat-users>\n`,
  ],
  [
    "src/main/resources/hibernate.cfg.xml",
    `<property name="hibernate.connection.url">jdbc:mysql://db.lindenbooks.internal/catalog</property>\n<property name="hibernate.connection.username">catalog</property>\n<property name="hibernate.connection.password">bookw0rm_66</property>\n`,
  ],
  [
    "src/main/webapp/WEB-INF/datasource.xml",
    `<bean id="dataSource" class="com.zaxxer.hikari.HikariDataSource">\n  <property name="username" value="claims"/>\n  <property name="password" value="${v.password(12)}"/>\n</bean>\n`,
  ],
  [
    "app/src/main/res/values/strings.xml",
    `<resources>\n    <string name="app_name">Parcelo</string>\n    <string name="oauth_client_secret">${v.alnum(40)}</string>\n</resources>\n`,
  ],
  [
    "ios/Runner/Services.plist",
    `<dict>\n\t<key>UploadHost</key>\n\t<string>upload.trailmate.app</string>\n\t<key>UploadAPISecret</key>\n\t<string>${v.hex(40)}</string>\n</dict>\n`,
  ],
  [
    "conf/hive-site.xml",
    `<property>\n  <name>javax.jdo.option.ConnectionPassword</name>\n  <value>Yunqiao#hive07</value>\n</property>\n`,
  ],
  [
    "Scheduler/App.config",
    `<connectionStrings>\n  <add name="Main" connectionString="Data Source=sql02.millbrook.internal;Initial Catalog=Stock;User ID=sa;Password=Millbr00k$ql" providerName="System.Data.SqlClient" />\n</connectionStrings>\n`,
  ],
  [
    "app/etc/local.xml",
    `<connection>\n  <host><![CDATA[db.wrenfield.internal]]></host>\n  <username><![CDATA[shop]]></username>\n  <password><![CDATA[${v.password(20)}]]></password>\n</connection>\n`,
  ],

  // Name and value pairs
  [
    "k8s/prod/api-deployment.yaml",
    `env:\n  - name: DB_USER\n    value: api\n  - name: DB_PASSWORD\n    value: "${v.password(20)}"\n`,
  ],
  [
    "deploy/task-definition.json",
    `"environment": [\n  { "name": "LOG_LEVEL", "value": "info" },\n  { "name": "SESSION_SECRET", "value": "${v.base64(36)}" }\n]\n`,
  ],
  [
    "postman/production.postman_environment.json",
    `{\n  "key": "api_token",\n  "value": "${v.uuid()}",\n  "enabled": true\n}\n`,
  ],
  [
    "cloudformation/prod-params.json",
    `[\n  {\n    "ParameterKey": "DBMasterPassword",\n    "ParameterValue": "Seagull9Harbour"\n  }\n]\n`,
  ],
  ["infra/identity.tf", `set {\n  name  = "auth.adminPassword"\n  value = "${v.alnum(24)}"\n}\n`],
  [
    "wp-config.php",
    `define( 'DB_USER', 'linden_wp' );\ndefine( 'DB_PASSWORD', '${v.password(16)}' );\ndefine( 'DB_HOST', 'mysql.lindenbooks.internal' );\n`,
  ],
  [
    "infra/main.parameters.json",
    `"parameters": {\n  "adminUsername": { "value": "vmadmin" },\n  "adminPassword": {\n    "value": "N0rvale-Jump!box"\n  }\n}\n`,
  ],
  [
    "db/migrations/0042_courier_settings.sql",
    `INSERT INTO settings (name, value) VALUES\n  ('courier_url', 'https://api.swiftcrate.io'),\n  ('courier_api_key', '${v.alnum(30)}');\n`,
  ],

  // Arguments of calls
  [
    "src/main/java/com/tallgrass/dao/Db.java",
    `Connection conn = DriverManager.getConnection(\n    "jdbc:mysql://db.tallgrass.internal:3306/hr", "hr_app", "prairieDog#12");\n`,
  ],
  [
    "alerts/mailer.py",
    `with smtplib.SMTP_SSL("smtp.fieldsense.io", 465) as server:\n    server.login("alerts@fieldsense.io", "${v.from("abcdefghijklmnopqrstuvwxyz", 16)}")\n    server.send_message(message)\n`,
  ],
  [
    "public/api/db.php",
    `$link = mysqli_connect("db.recipehive.internal", "hive", "${v.password(14)}", "recipes");\n`,
  ],
  [
    "server/auth/session.js",
    `function issue(user) {\n  return jwt.sign({ sub: user.id }, "${v.alnum(32)}", { expiresIn: "7d" });\n}\n`,
  ],
  [
    "tools/pull_logs.py",
    `ssh = paramiko.SSHClient()\nssh.connect("edge3.glowmetric.internal", username="root", password="Gl0w!edge2021")\n`,
  ],
  [
    "Jobs/FtpExport.cs",
    `var request = (FtpWebRequest)WebRequest.Create("ftp://edi.halcyonfreight.com/out/" + name);\nrequest.Credentials = new NetworkCredential("edi_out", "${v.password(12)}");\n`,
  ],
  [
    "search/reindex.py",
    `response = requests.post(\n    "https://search.prod.wrenfield.internal:9200/_reindex",\n    auth=("elastic", "${v.alnum(20)}"),\n    json=body,\n)\n`,
  ],
  [
    "src/main/java/com/veltro/cache/Pools.java",
    `JedisPoolConfig config = new JedisPoolConfig();\nJedis jedis = new Jedis("redis.prod.veltro.internal", 6379);\njedis.auth("${v.alnum(24)}");\n`,
  ],
  [
    "internal/tickets/client.go",
    `req, _ := http.NewRequest("GET", base+"/issues", nil)\nreq.SetBasicAuth("bot@routewise.io", "${v.alnum(24)}")\n`,
  ],
  [
    "scripts/Map-Share.ps1",
    `$secure = ConvertTo-SecureString "Lagerhalle#9" -AsPlainText -Force\n$cred = New-Object PSCredential("KRANZWERK\\backup", $secure)\n`,
  ],
  [
    "src/main/scala/ingest/Source.scala",
    `val orders = spark.read.format("jdbc")\n  .option("url", "jdbc:postgresql://replica.shopfront.internal/orders")\n  .option("user", "spark")\n  .option("password", "${v.alnum(18)}")\n  .load()\n`,
  ],
  [
    "src/main/java/com/kestrelpay/util/CardCipher.java",
    `SecretKeySpec spec = new SecretKeySpec("${v.alnum(32)}".getBytes(UTF_8), "AES");\ncipher.init(Cipher.ENCRYPT_MODE, spec, iv);\n`,
  ],
  [
    "src/webhooks/verify.ts",
    `const expected = crypto\n  .createHmac("sha256", "${v.hex(40)}")\n  .update(rawBody)\n  .digest("hex");\n`,
  ],
  [
    "lib/newsletter.rb",
    `client = Postwing::Client.new(api_key: "${v.uuid()}", region: "eu")\nclient.lists.each { |list| sync(list) }\n`,
  ],
  [
    "src/main/groovy/Warehouse.groovy",
    `def source = new BasicDataSource()\nsource.setUrl("jdbc:oracle:thin:@ora.millbrook.internal:1521:WMS")\nsource.setUsername("wms")\nsource.setPassword("pallet2Shelf")\n`,
  ],

  // Command lines
  [
    "cron/dump_db.sh",
    `#!/bin/sh\nmysqldump -h db.prod.alderpark.internal -u backup -p${v.alnum(16)} bookings | gzip > /backups/bookings.sql.gz\n`,
  ],
  [
    "scripts/trigger_build.sh",
    `curl -X POST -u releasebot:${v.hex(34)} https://ci.brightloom.net/job/site/build\n`,
  ],
  ["Makefile", `deploy:\n\tsshpass -p 'Rainy0ctober' scp -r dist/* www@web1.lindenbooks.net:/var/www/html\n`],
  [
    ".circleci/config.yml",
    `- run:\n    name: Push image\n    command: |\n      docker login -u ci -p ${v.alnum(28)} registry.quillstack.io\n      docker push registry.quillstack.io/api:latest\n`,
  ],
  [
    "ops/crontab",
    `15 2 * * * PGPASSWORD=${v.lower(20)} psql -h pg.prod.fernhill.internal -U maint -c 'VACUUM ANALYZE' invoices\n`,
  ],
  [
    "docs/runbooks/flush-cache.md",
    `Flush the page cache from the bastion:\n\n    redis-cli -h cache.prod.shopfront.internal -a ${v.hex(32)} -n 2 FLUSHDB\n`,
  ],
  [
    "Jenkinsfile",
    `stage('Analyse') {\n  steps {\n    sh 'mvn sonar:sonar -Dsonar.host.url=https://sonar.veltro.internal -Dsonar.login=${v.hex(40)}'\n  }\n}\n`,
  ],
  [
    "build/sign.bat",
    `@echo off\nsigntool sign /f certs\\release.pfx /p Sign1ngDay! /fd SHA256 out\\setup.exe\n`,
  ],
  [
    "infra/create-secrets.sh",
    `kubectl -n prod create secret generic mailer \\\n  --from-literal=username=mailer \\\n  --from-literal=password='${v.password(20)}'\n`,
  ],
  [
    "scripts/restore_mongo.sh",
    `mongorestore --host mongo.prod.recipehive.internal --username admin --password "${v.password(16)}" --gzip dump/\n`,
  ],
  [
    "package.json",
    `{\n  "scripts": {\n    "build": "vite build",\n    "deploy": "edgepush upload dist --site copperleaf --token=${v.base64url(30)}"\n  }\n}\n`,
  ],
  ["provision/users.sh", `useradd -m -G sudo operator\necho 'operator:BlueHeron!204' | chpasswd\n`],
  [
    "scripts/mount_archive.cmd",
    `net use Z: \\\\files01.corp.norvale.com\\archive Arch1ve2017 /user:NORVALE\\scanner /persistent:no\n`,
  ],
  [
    "ci/decrypt_keys.sh",
    `openssl enc -d -aes-256-cbc -pbkdf2 -in keys.tar.enc -out keys.tar -pass pass:${v.alnum(26)}\ntar xf keys.tar\n`,
  ],
  [
    "tools/export_staff.sh",
    `ldapsearch -H ldaps://ldap.oakmere.internal -D "cn=reader,dc=oakmere,dc=internal" -w 'acorn$quirrel5' -b "ou=staff,dc=oakmere,dc=internal" mail\n`,
  ],

  // Fallbacks of environment variables
  [
    "src/config.js",
    `module.exports = {\n  port: process.env.PORT || 3000,\n  jwtSecret: process.env.JWT_SECRET || "${v.base64url(32)}",\n};\n`,
  ],
  [
    "core/config.py",
    `DB_HOST = os.getenv("DB_HOST", "pg.prod.glowmetric.internal")\nDB_PASSWORD = os.getenv("DB_PASSWORD", "${v.password(18)}")\n`,
  ],
  [
    "config/initializers/shipping.rb",
    `Shipping.api_key = ENV.fetch("SHIPPING_API_KEY") { "${v.hex(32)}" }\n`,
  ],
  [
    "billing/src/main/resources/application.yaml",
    `spring:\n  datasource:\n    url: jdbc:postgresql://billing-db.veltro.internal/billing\n    password: \${DB_PASSWORD:V3ltro_bill!ng}\n`,
  ],
  [
    "scripts/publish.sh",
    `ARTIFACT_HOST=artifacts.tallgrass.internal\nARTIFACT_TOKEN="\${ARTIFACT_TOKEN:-${v.alnum(40)}}"\n`,
  ],
  [
    "config/mail.php",
    `'smtp' => [\n    'host' => env('MAIL_HOST', 'mail.tidewater.io'),\n    'password' => env('MAIL_PASSWORD', 'highTide@0615'),\n],\n`,
  ],
  [
    "internal/config/config.go",
    `return Config{\n\tListen:        getEnv("LISTEN", ":8080"),\n\tWebhookSecret: getEnv("WEBHOOK_SECRET", "${v.hex(40)}"),\n}\n`,
  ],
  [
    "src/Notifications/PushSender.cs",
    `var apiKey = Environment.GetEnvironmentVariable("PUSH_API_KEY") ?? "${v.uuid()}";\n`,
  ],
  [
    "src/settings.rs",
    `let admin_token = env::var("ADMIN_TOKEN")\n    .unwrap_or_else(|_| "${v.alnum(32)}".to_string());\n`,
  ],

  // Directives with no equals sign
  ["etc/redis/redis.conf", `bind 10.20.4.11\nport 6379\nrequirepass ${v.alnum(32)}\nmaxmemory 4gb\n`],
  [
    "db/setup/roles.sql",
    `CREATE ROLE reporting WITH LOGIN PASSWORD '${v.password(18)}';\nGRANT SELECT ON ALL TABLES IN SCHEMA public TO reporting;\n`,
  ],
  [
    "ops/mysql/replication.sql",
    `CREATE USER 'repl'@'10.8.%' IDENTIFIED BY 'Mirr0rLake_31';\nGRANT REPLICATION SLAVE ON *.* TO 'repl'@'10.8.%';\n`,
  ],
  [
    "etc/msmtprc",
    `account default\nhost smtp.oakmere.net\nauth on\nuser cron@oakmere.net\npassword ${v.password(14)}\n`,
  ],
  ["lb/haproxy.cfg", `listen stats\n    bind :8404\n    stats enable\n    stats auth netops:tr4fficJam88\n`],
  [
    "etc/ldap/slapd.conf",
    `database mdb\nsuffix "dc=fernhill,dc=internal"\nrootdn "cn=manager,dc=fernhill,dc=internal"\nrootpw ${v.alnum(15)}\n`,
  ],
  [
    "android/app/build.gradle",
    `signingConfigs {\n    release {\n        storeFile file("parcelo.keystore")\n        storePassword "Parcelo2020app"\n        keyAlias "parcelo"\n    }\n}\n`,
  ],
  [
    "public/.htaccess",
    `RewriteEngine On\nSetEnv APP_ENV production\nSetEnv PAYMENT_API_SECRET ${v.alnum(36)}\n`,
  ],

  // Inside escaped strings, or on the next line
  [
    "notebooks/churn.ipynb",
    `"source": [\n  "import pandas as pd\\n",\n  "api_key = \\"${v.alnum(32)}\\"\\n",\n  "frame = load_events(api_key)"\n]\n`,
  ],
  [
    "src/main/java/com/millbrook/erp/Login.java",
    `String body = "{\\"username\\":\\"integration\\",\\"password\\":\\"Conveyor#730\\"}";\nHttpResponse<String> response = post("https://erp.millbrook.internal/login", body);\n`,
  ],
  [
    "infra/terraform.tfstate",
    `"attributes": {\n  "version_stages": ["AWSCURRENT"],\n  "secret_string": "{\\"user\\":\\"ledger\\",\\"password\\":\\"${v.password(22)}\\"}"\n}\n`,
  ],
  ["src/integrations/accounting.ts", `export const ACCOUNTING_REFRESH_TOKEN =\n  "${v.base64url(64)}";\n`],
  [
    "helm/sso/values-production.yaml",
    `oidc:\n  clientID: dashboard\n  clientSecret: >-\n    ${v.alnum(64)}\n`,
  ],
  ["connectors/crm.py", `CRM_ACCESS_TOKEN = (\n    "${v.hex(80)}"\n)\n`],
  [
    "deploy/cloud-init.json",
    `{\n  "path": "/etc/agent/agent.env",\n  "content": "AGENT_SITE=eu1\\nAGENT_API_KEY=${v.hex(32)}\\nAGENT_TAGS=prod\\n"\n}\n`,
  ],
  [
    "Legacy/Properties/Billing.exe.config",
    `<setting name="ServicePassword" serializeAs="String">\n    <value>${v.password(13)}</value>\n</setting>\n`,
  ],

  // HTTP headers
  [
    "scripts/purge_cdn.sh",
    `curl -X POST https://cdn.shopfront.io/v1/purge \\\n  -H "Authorization: Bearer ${v.base64url(30)}" \\\n  -d '{"all":true}'\n`,
  ],
  [
    "src/api/orders.js",
    `const response = await fetch("https://orders.wrenfield.com/api/list", {\n  headers: { "x-api-key": "${v.alnum(40)}" },\n});\n`,
  ],
  [
    "nginx/conf.d/logs.conf",
    `location /logs/ {\n    proxy_pass https://logs.fernhill.internal:9200/;\n    proxy_set_header Authorization "Basic ${v.encode(`shipper:${v.alnum(16)}`)}";\n}\n`,
  ],
  [
    "inventory/sync_devices.py",
    `headers = {\n    "Accept": "application/json",\n    "Authorization": "Token ${v.hex(40)}",\n}\n`,
  ],
  [
    "requests/refunds.http",
    `POST https://api.kestrelpay.com/v2/refunds\nContent-Type: application/json\nX-Auth-Token: ${v.uuid()}\n\n{ "order": 48211 }\n`,
  ],
  [
    "pkg/dns/update.go",
    `req.Header.Set("Content-Type", "application/json")\nreq.Header.Set("X-API-Key", "${v.lower(32)}")\n`,
  ],
  [
    "src/Partners/CatalogClient.cs",
    `client.DefaultRequestHeaders.Authorization =\n    new AuthenticationHeaderValue("Bearer", "${v.alnum(48)}");\n`,
  ],
  [
    "scrapers/supplier_portal.py",
    `session.headers.update({\n    "Referer": "https://portal.stockline.io/",\n    "Cookie": "lang=en; sessionid=${v.lower(32)}",\n})\n`,
  ],

  // Tools' credential files
  [
    ".npmrc",
    `@quillstack:registry=https://npm.quillstack.io/\n//npm.quillstack.io/:_authToken=${v.uuid()}\n`,
  ],
  [".netrc", `machine artifacts.tallgrass.internal login builder password ${v.alnum(20)}\n`],
  ["ops/.pgpass", `pg.prod.shopfront.internal:5432:orders:readonly:${v.alnum(18)}\n`],
  [
    ".docker/config.json",
    `{\n  "auths": {\n    "registry.brightloom.net": {\n      "auth": "${v.encode(`pusher:${v.password(16)}`)}"\n    }\n  }\n}\n`,
  ],
  [
    ".pypirc",
    `[company]\nrepository = https://pypi.glowmetric.internal\nusername = publisher\npassword = wheelbarrow-Sn4ke\n`,
  ],
  [
    "deploy/kubeconfig",
    `current-context: prod\nusers:\n  - name: deployer\n    user:\n      token: ${v.lower(64)}\n`,
  ],
  [
    ".vscode/sftp.json",
    `{\n  "host": "web2.alderpark.net",\n  "protocol": "sftp",\n  "username": "alder",\n  "password": "juniper2014!",\n  "uploadOnSave": true\n}\n`,
  ],
  ["etc/postfix/sasl_passwd", `[smtp.kranzwerk.de]:587 relay@kranzwerk.de:${v.alnum(16)}\n`],

  // Services' known token formats
  [".aws/credentials", `[default]\nregion = eu-west-1\naws_secret_access_key = ${v.base64(30)}\n`],
  [
    "scripts/release_notes.py",
    `gh = Github("${"ghp" + "_"}${v.alnum(36)}")\nrepo = gh.get_repo("quillstack/api")\n`,
  ],
  [
    "tools/mirror.sh",
    `export GH_TOKEN=${"github" + "_pat_"}11${v.upper(20)}_${v.alnum(59)}\ngh repo sync brightloom/site\n`,
  ],
  [
    "renovate/config.js",
    `module.exports = {\n  platform: "gitlab",\n  token: "${"glpat" + "-"}${v.alnum(20)}",\n};\n`,
  ],
  [
    "bots/standup.py",
    `client = WebClient("${"xox" + "b"}-${v.digits(12)}-${v.digits(13)}-${v.alnum(24)}")\n`,
  ],
  [
    "monitoring/alertmanager.yml",
    `receivers:\n  - name: ops\n    slack_configs:\n      - channel: "#alerts"\n        api_url: ${"https://hooks.slack" + ".com/services"}/T${v.upper(10)}/B${v.upper(10)}/${v.alnum(24)}\n`,
  ],
  ["server/checkout.js", `const stripe = require("stripe")("${"sk" + "_live_"}51${v.alnum(97)}");\n`],
  ["app/mail.py", `sg = SendGridAPIClient("${"SG" + "."}${v.base64url(16)}.${v.base64url(32)}")\n`],
  [
    "assistant/.env",
    `MODEL_TIMEOUT=30\nOPENAI_API_KEY=${"sk" + "-proj-"}${v.base64url(55)}${"T3Blbk" + "FJ"}${v.base64url(55)}\n`,
  ],
  ["backend/summarise.js", `const genAI = new GoogleGenerativeAI("${"AI" + "za"}Sy${v.alnum(33)}");\n`],
  [
    "bot/main.py",
    `bot = telebot.TeleBot("6${v.digits(9)}:${"A" + "A"}${v.alnum(33)}")\nbot.infinity_polling()\n`,
  ],
  [
    ".github/workflows/publish.yml",
    `- run: npm publish\n  env:\n    NODE_AUTH_TOKEN: ${"npm" + "_"}${v.alnum(36)}\n`,
  ],
  [
    "training/push_model.py",
    `from huggingface_hub import login\n\nlogin("${"hf" + "_"}${v.from("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", 34)}")\n`,
  ],
  ["infra/providers.tf", `provider "digitalocean" {\n  token = "${"dop" + "_v1_"}${v.hex(64)}"\n}\n`],
  [
    "sync/shop.rb",
    `session = ShopifyAPI::Auth::Session.new(shop: shop_domain, access_token: "${"shp" + "at_"}${v.hex(32)}")\n`,
  ],
  [
    "certs/api.shopfront.io.key",
    `-----BEGIN ${"EC PRIVATE"} KEY-----\n${Buffer.from(
      `30770201010420${v.hex(64)}a00a06082a8648ce3d030107a14403420004${v.hex(128)}`,
      "hex",
    )
      .toString("base64")
      .replace(/.{64}/g, "$&\n")}\n-----END ${"EC PRIVATE"} KEY-----\n`,
  ],
  [
    "src/lib/admin.ts",
    `export const admin = createClient(\n  "https://data.recipehive.io",\n  "${[
      { alg: "HS256", typ: "JWT" },
      { iss: "supabase", ref: v.lower(20), role: "service_role", iat: 1718000000, exp: 2033576000 },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".")}.${v.base64url(32)}",\n);\n`,
  ],
];
