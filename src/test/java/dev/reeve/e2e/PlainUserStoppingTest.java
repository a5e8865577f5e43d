package dev.reeve.e2e;

class PlainUserStoppingTest extends StoppingTest {
    @Override
    TestUser user() {
        return TestUser.PLAIN_USER;
    }
}
