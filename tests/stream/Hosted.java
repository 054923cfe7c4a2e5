import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.*;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Makes a test broker behave as rented ones do. */
public class Hosted {
    /** Topics named *cloud* get limits like Confluent Cloud's, and *serverless* like MSK Serverless's. */
    public static class Policy implements CreateTopicPolicy {
        public void validate(RequestMetadata request) {
            boolean serverless = request.topic().contains("serverless");
            if (!serverless && !request.topic().contains("cloud")) return;
            request.configs().forEach((name, value) -> {
                boolean allowed = switch (name) {
                    case "cleanup.policy", "retention.ms", "retention.bytes" -> true;
                    case "max.message.bytes" -> Long.parseLong(value) <= 8 << 20;
                    case "segment.bytes" -> !serverless && Long.parseLong(value) >= 50 << 20;
                    default -> false;
                };
                if (!allowed) throw new PolicyViolationException(name + " may not be " + value);
            });
        }

        public void configure(Map<String, ?> settings) {}

        public void close() {}
    }

    /** Takes a URL from AWS's signer, or the token "pool" with Confluent's extensions, for three seconds. */
    public static class Login implements AuthenticateCallbackHandler {
        record Token(String value, long lifetimeMs) implements OAuthBearerToken {
            public Set<String> scope() { return Set.of(); }

            public String principalName() { return "desk"; }

            public Long startTimeMs() { return null; }
        }

        public void handle(Callback[] callbacks) {
            for (Callback callback : callbacks) {
                if (callback instanceof OAuthBearerValidatorCallback login) {
                    String token = login.tokenValue();
                    if (token.equals("pool") || isSigned(token))
                        login.token(new Token(token, System.currentTimeMillis() + 3000));
                    else login.error("invalid_token", null, null);
                } else if (callback instanceof OAuthBearerExtensionsValidatorCallback check) {
                    Map<String, String> wanted = Map.of("logicalCluster", "lkc-1", "identityPoolId", "pool-2");
                    if (check.token().value().equals("pool") && !check.inputExtensions().map().equals(wanted))
                        check.error("logicalCluster", "is missing");
                }
            }
        }

        static boolean isSigned(String token) {
            String url = new String(Base64.getUrlDecoder().decode(token), StandardCharsets.UTF_8);
            return url.startsWith("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect")
                && url.contains("X-Amz-Credential=MADEUPKEY%2F") && url.contains("X-Amz-Signature=");
        }

        public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

        public void close() {}
    }
}
