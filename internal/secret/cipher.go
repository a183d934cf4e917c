package secret

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fernet/fernet-go"
)

// Cipher encrypts with Fernet, so its keys and tokens also work in Airflow.
type Cipher struct {
	keys []*fernet.Key
}

// NewCipher takes keys separated by commas. The first encrypts and any decrypts,
// which is how a key is rotated.
func NewCipher(keys string) (*Cipher, error) {
	var c Cipher
	for text := range strings.SplitSeq(keys, ",") {
		key, err := fernet.DecodeKey(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("key %d of BARAM_FERNET_KEY is not a Fernet key, which is 32 bytes in base64; "+
				"make one with: openssl rand -base64 32 | tr +/ -_", len(c.keys)+1)
		}
		c.keys = append(c.keys, key)
	}
	return &c, nil
}

// Encrypt returns a token that holds plain.
func (c *Cipher) Encrypt(plain []byte) (string, error) {
	token, err := fernet.EncryptAndSign(plain, c.keys[0])
	if err != nil {
		return "", fmt.Errorf("encrypt: %w", err)
	}
	return string(token), nil
}

// Decrypt returns what a token holds. Tokens do not expire.
func (c *Cipher) Decrypt(token string) ([]byte, error) {
	plain := fernet.VerifyAndDecrypt([]byte(token), 0, c.keys)
	if plain == nil {
		return nil, errors.New("cannot decrypt: the value was stored with another key, or is damaged; " +
			"set BARAM_FERNET_KEY to the key that stored it, or to NEW,OLD to use both")
	}
	return plain, nil
}
