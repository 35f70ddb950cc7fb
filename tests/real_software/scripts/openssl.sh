# needs: openssl
seq 200000 >data
key=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
for digest in md5 sha1 sha256 sha512 sha3-256 blake2b512; do
    openssl dgst "-$digest" data
done
for cipher in aes-256-cbc aes-256-ctr chacha20 camellia-256-cbc; do
    openssl enc "-$cipher" -K $key -iv "${key:0:32}" -in data -out sealed
    openssl enc -d "-$cipher" -K $key -iv "${key:0:32}" -in sealed | cmp - data
    cksum sealed
done
openssl mac -cipher AES-256-GCM -macopt "hexkey:$key" -macopt hexiv:0102 -in data GMAC
openssl mac -macopt "hexkey:$key" -in data POLY1305
for kind in "RSA -pkeyopt rsa_keygen_bits:2048" "EC -pkeyopt ec_paramgen_curve:P-256" ED25519; do
    # shellcheck disable=SC2086
    openssl genpkey -quiet -algorithm $kind -out key.pem
    openssl pkeyutl -sign -rawin -inkey key.pem -in data -out signature
    openssl pkeyutl -verify -rawin -inkey key.pem -in data -sigfile signature
done
