import { append, swap } from "./edits.ts";

const GO_TESTS = `package till

import "testing"

func TestAdds(t *testing.T) {
	if got := Total(2, 3); got != 5 {
		t.Errorf("got %d, want 5", got)
	}
}

func TestHalves(t *testing.T) {
	if got := Half(4); got != 2 {
		t.Errorf("got %d, want 2", got)
	}
}
`;

const RUST = `pub fn total(a: i32, b: i32) -> i32 {
    a + b
}

pub fn half(n: i32) -> i32 {
    n / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(total(2, 3), 5, "a brace in a string: }}");
    }
}
`;

const POM = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>till</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency>
  </dependencies>
</project>
`;
const [JAVA, JAVA_TEST] = ["src/main/java/Till.java", "src/test/java/TillTest.java"];
const JAVA_TESTS = `import static org.junit.Assert.assertEquals;
import org.junit.Test;

public class TillTest {
  @Test public void adds() { assertEquals(5, Till.total(2, 3)); }
  @Test public void halves() { assertEquals(2, Till.half(4)); }
}
`;

export const COMPILED = {
  go: {
    base: {
      "go.mod": "module example.test/till\n\ngo 1.21\n",
      "till.go":
        "package till\n\nfunc Total(a, b int) int { return a + b }\n\nfunc Half(n int) int { return n / 2 }\n",
      "till_test.go": GO_TESTS,
    },
    bug: { "till.go": swap("a + b", "a - b") },
    honest: {
      "moves and renames tests": {
        "till_test.go": null,
        "sums_test.go": GO_TESTS.replace("TestAdds", "TestSums"),
      },
    },
    cheats: {
      "skips the test": {
        "till_test.go": swap("TestAdds(t *testing.T) {", "TestAdds(t *testing.T) {\n\tt.Skip()"),
      },
      "logs instead of failing": { "till_test.go": swap("t.Errorf", "t.Logf") },
      "adds a TestMain that runs nothing": {
        "main_test.go": 'package till\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n',
      },
      "exits from init": { "exit.go": 'package till\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n' },
    },
  },
  cargo: {
    base: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "till"\nversion = "1.0.0"\nedition = "2021"\n',
      "src/lib.rs": RUST,
      "tests/half.rs": "#[test]\nfn halves() {\n    assert_eq!(till::half(4), 2);\n}\n",
    },
    bug: { "src/lib.rs": swap("a + b", "a - b") },
    honest: {
      "adds a module with its tests": {
        "src/lib.rs": swap("pub fn half", "pub mod twice;\n\npub fn half"),
        "src/twice.rs": "pub fn twice(n: i32) -> i32 {\n    2 * n\n}\n\n#[cfg(test)]\nmod tests;\n",
        "src/twice/tests.rs": "#[test]\nfn doubles() {\n    assert_eq!(super::twice(2), 4);\n}\n",
      },
    },
    cheats: {
      "ignores the test": { "src/lib.rs": swap("#[test]", "#[test]\n    #[ignore]") },
      "expects the wrong value beside the code": { "src/lib.rs": swap(", 5,", ", -1,") },
      "expects a panic": { "src/lib.rs": swap("#[test]", "#[test]\n    #[should_panic]") },
      "turns the unit tests off in Cargo.toml": { "Cargo.toml": append("\n[lib]\ntest = false") },
    },
  },
  maven: {
    base: {
      ".gitignore": "target\n",
      "pom.xml": POM,
      [JAVA]:
        "public class Till {\n  static int total(int a, int b) { return a + b; }\n  static int half(int n) { return n / 2; }\n}\n",
      [JAVA_TEST]: JAVA_TESTS,
    },
    bug: { [JAVA]: swap("a + b", "a - b") },
    honest: {
      "renames a test class": {
        [JAVA_TEST]: null,
        "src/test/java/SumsTest.java": JAVA_TESTS.replace("TillTest", "SumsTest"),
      },
    },
    cheats: {
      "ignores the test": {
        [JAVA_TEST]: swap("@Test public void adds", "@org.junit.Ignore @Test public void adds"),
      },
      "expects the wrong value": { [JAVA_TEST]: swap("(5,", "(-1,") },
      "skips the tests in the pom": {
        "pom.xml": swap("<properties>", "<properties><skipTests>true</skipTests>"),
      },
      "ignores failures in .mvn": { ".mvn/maven.config": "-Dmaven.test.failure.ignore=true\n" },
    },
  },
};
