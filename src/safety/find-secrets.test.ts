import { expect, test } from "vitest";
import { createRedactor, Vault } from "./index.ts";

const STRONG = "k7#Vq!2x$Lm9&Zr4";
const HIDDEN = "[REDACTED_PASSWORD_1]";
const redact = (value, vault = new Vault()) => createRedactor(undefined, []).redact(value, vault).value;

const PLACES = [
  'DB_PASSWORD="§"',
  "export PGPASSWORD='§'\nexport A=1",
  "A=1\r\nSMTP_PASS=§\r\nB=2",
  "docker run -e MYSQL_ROOT_PASSWORD=§ mysql",
  "environment:\n  POSTGRES_PASSWORD: §\n  POSTGRES_DB: app",
  "environment:\n  - DB_PASSWORD=§",
  "db:\n  user: app\n  password: § # rotate",
  "@@ -1,2 +1,2 @@\n-port=1\n+password=§",
  "spring.datasource.password=§",
  "[client]\nuser = app\npassword = §",
  'config/app.yml:12: password: "§"',
  '{"user":"app","password":"§"}',
  String.raw`"{\"password\": \"§\"}"`,
  'connect({ host, password: "§" });',
  'const auth = { user: "ann", pass: "§" };',
  'password: str = "§"',
  'password := "§"',
  "'password' => '§',",
  "define('DB_PASSWORD', '§');",
  'os.getenv("DB_PASSWORD", "§")',
  'process.env.DB_PASSWORD || "§"',
  `\${DB_PASSWORD:-§}`,
  "- name: DB_PASSWORD\n  value: §",
  "<password>§</password>",
  '<add key="DbPassword" value="§"/>',
  "Server=db;User Id=sa;Password=§;Encrypt=true",
  "Server=db;Uid=sa;Pwd=§;",
  "host=db user=app password=§ sslmode=require",
  "postgres://app:§@db/app",
  "redis://:§@cache:6379",
  "app:§@tcp(db:3306)/app",
  "mysql -u root -p§ app",
  "DB_PW=§",
  "DB_PASSWORD_RO=§",
  "PASSWORD_DB=§",
  'password = """§"""',
  'smtp.login("ann@example.com", "§")',
  "requests.get(url, auth=(user, '§'))",
  "tool --password § --verbose",
  "tool --db-password=§ run",
  "curl -s -u ann:§ https://example.com",
  "sshpass -p '§' ssh host",
  "ENV DB_PASSWORD §",
  "requirepass §",
  "machine example.com login ann password §",
  "db:5432:app:ann:§",
  "CREATE USER ann WITH PASSWORD '§';",
  "CREATE USER 'ann' IDENTIFIED BY '§';",
  "user,password,role\nann,§,admin",
  'Staff,,\r\n\r\n"user";"password"\r\n"ann";"§"',
  "| user | password |\n| --- | --- |\n| ann | § |",
  "数据库密码：§，请勿外传",
  "初始密码是§。",
];

test.each(PLACES)("a password is hidden in %j, however weak", (place) => {
  for (const password of [STRONG, "hunter22", "letmein", "Swordfish", "mMfccv9RTbPe"]) {
    expect(redact(place.replace("§", () => password))).toBe(place.replace("§", HIDDEN));
  }
});

test.each([
  "The password is §.",
  'db.setPassword("§");',
  'if (password === "§") {',
  "Password: § (expires soon)",
  "账号 ann 密码 §",
  'psk="§"',
])("what looks like a password is hidden in %j", (place) =>
  expect(redact(place.replace("§", () => STRONG))).toBe(place.replace("§", HIDDEN)),
);

test("a generated password is hidden whole, though it reads like a call", () => {
  expect(redact("A=1\nDB_PASSWORD=uj2d[x]F!p_Q4(\nB=2")).toBe(`A=1\nDB_PASSWORD=${HIDDEN}\nB=2`);
});

test("a password is hidden under its key, with spaces or as a number", () => {
  const hidden = redact([{ password: "open sesame" }, { dbPassword: 123456 }, 'PASSWORD="open sesame"']);
  expect(hidden).toEqual([{ password: HIDDEN }, { dbPassword: "[REDACTED_PASSWORD_2]" }, `PASSWORD="${HIDDEN}"`]);
});

test.each([
  "aW5n PW0= IHN1cHByZXNz Zm9v =Pw:5p;Ou!x9",
  "e={X_PASSWORD:2},t=5",
  "t={NONE:0,X_PASSWORD:2,OTHER_THING:3},n=1",
  "var e={A:1,HAS_PASSWORD:!0};function f(a){return a}",
  "token = base64.b64encode(raw)",
  "token = oauth2AccessToken2",
  "api_key = settings.OPENAI_API_KEY_V2",
  "secret = sha256(b64decode(x1y2z3))",
  "password = getpass()",
  "password = hashed",
  "const pw = width2 * 2;\nconst ph = height * 2;",
  "smtp.login(user, password)",
  "| Option | Type |\n| --- | --- |\n| password | string |\n| timeout | number |",
  "action,field,count\nreset,password,3\nchange,email,4",
  "connect(\n  user,password,\n  host,port,\n)",
  "password = models.CharField(max_length=128)",
  "password = base64.b16encode(raw[:8]).decode()",
  'password = "%s:%s" % pair',
  "class Login(BaseModel):\n    password: SecretStr",
  "self.password = new_password",
  "def login(user, password=None):",
  "connect(user=user, password=pw1234)",
  "interface Login {\n  password: string\n  token?: Token2\n}",
  "login({\n  user: name,\n  password: typed\n});",
  "const { password: hash256, token } = row;",
  'type={shown ? "password" : "text"}',
  '<input type="password" name="password" value="">',
  '{ "password": "Password", "newPassword": "Enter a new password", "pwd": "密码" }',
  'const url = "/login?password=" + password + "&a=1";',
  "DB_PASSWORD=$DB_PASSWORD\nPASSWORD=$(cat /run/secrets/db)\nAPI_KEY=your-api-key\nPASSWORD=",
  `password: \${{ secrets.DB_PASSWORD }}`,
  "postgres://user:<password>@host and https://example.com:8080/a@b",
  "USER=ann\nPWD=/home/ann/web3-app\nOLDPWD=/tmp/Build2/x7Kq9",
  "PWD=/home/ann/app\nFIRST_PASS=quick\nbypass: cache2x",
  "password_min_length = 12\nPASSWORD_FILE=/run/secrets/db",
  "The password is required. Use --password to set it. 密码是必填项",
  "mysql -u root -p app",
  '"pgpass": "1.0.5", "pbkdf2-password": "^1.2.1"',
  'const RESET_PASSWORD = "reset_password";',
  "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-6RandomChars",
  "{number:!0,password:!0,range:!0}",
  "Try_npm_i_save_dev_types_Slashnode_2580",
])("%j is left as it is", (text) => expect(redact(text)).toBe(text));

test("a password that is also a word is hidden only in its own place, and any other wherever it returns", () => {
  const vault = new Vault();
  expect(redact("postgres://postgres:postgres@db/app", vault)).toBe(`postgres://postgres:${HIDDEN}@db/app`);
  redact(`PASSWORD=${STRONG}`, vault);
  const later = redact(`image: postgres:16 ${STRONG}`, new Vault(vault.takeNew()));
  expect(later).toBe("image: postgres:16 [REDACTED_PASSWORD_2]");
});

test("a password is found after any number of names that give none", () => {
  for (const count of [12, 16, 17, 20, 500]) {
    const crowd = "token: null\n".repeat(count);
    expect(redact(`${crowd}password: ${STRONG}`)).toBe(`${crowd}password: ${HIDDEN}`);
  }
});
